package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A view is what rewrites have made of the decoded paths that were sent: they have cut
// strip from the start, and put add and tail around the rest. Or they have made add of all.
type view struct {
	strip, add, tail string
	isFixed          bool
}

// of is false for a path that lacks the prefix to strip. As in Caddy, what is left always starts with a slash.
func (v view) of(sent string) (seen string, ok bool) {
	if v.isFixed {
		return v.add, true
	}
	if len(sent) < len(v.strip) || !strings.EqualFold(sent[:len(v.strip)], v.strip) {
		return "", false
	}
	return strings.TrimSuffix(v.add, "/") + "/" + strings.TrimPrefix(sent[len(v.strip):], "/") + v.tail, true
}

// undo returns a path of which v makes the given one.
func (v view) undo(seen string) (sent string, ok bool) {
	seen, hasTail := strings.CutSuffix(seen, v.tail)
	sent, hasStart := v.reversed().of(seen)
	return sent, hasTail && hasStart && !v.isFixed
}

func (v view) reversed() view {
	return view{strip: v.add, add: v.strip}
}

// then returns what v and next make in turn. It is false if next can never strip its prefix.
func (v view) then(next view) (both view, ok bool) {
	both = view{strip: v.strip, add: next.add, tail: v.tail + next.tail}
	if left, found := strings.CutPrefix(v.add, next.strip); found {
		both.add += left
		return both, true
	}
	more, found := strings.CutPrefix(next.strip, v.add)
	both.strip = strings.TrimSuffix(v.strip, "/") + more
	return both, found
}

// changedPrefix returns what is left of two paths without the segments that both end in.
func changedPrefix(from, to string) (before, after string) {
	for {
		i := strings.LastIndexByte(from, '/')
		if i < 0 || !strings.HasSuffix(to, from[i:]) {
			return from, to
		}
		from, to = from[:i], strings.TrimSuffix(to, from[i:])
	}
}

// hintsOf returns patterns for the paths that a rewrite changes, though its route may take all.
func hintsOf(st *route.Step) (hints []*survey.Matcher) {
	add := func(start, text, end string) {
		if text != "" {
			hints = append(hints, survey.Hint(route.Regexp, start+regexp.QuoteMeta(text)+end))
		}
	}
	prefix := strings.TrimPrefix(st.Rewrite.StripPathPrefix, "/")
	add("(?i)^/", strings.TrimSuffix(prefix, "/"), "/")
	add("(?i)^/", prefix, "")
	add("(?i)", st.Rewrite.StripPathSuffix, "$")
	for _, substring := range st.Rewrite.URISubstring {
		add("", substring.Find, "")
	}
	for _, replacement := range st.Rewrite.PathRegexp {
		hints = append(hints, survey.Hint(route.Regexp, replacement.Find))
	}
	return hints
}

var (
	// variesWithPath finds a placeholder whose value may follow from the path.
	variesWithPath = regexp.MustCompile(`\{(http\.(regexp|vars|matchers|request\.(orig_)?uri\.path)[^}]*|http\.request\.(orig_)?uri|[\w-]+)\}`)
	// keepsRest is for a regexp that spells the start of a path, and at most captures all the rest.
	keepsRest = regexp.MustCompile(`^(\(\?i\))?\^([\w/-]|\\\W)*(\(/?\.[*+]\)|\([^()]*\)\$)?$`).MatchString
)

// follow updates the view once a step has rewritten the path from before to now. It reports whether the new
// view is also true of the other paths that come the same way. lastRegexp is that of the latest capture.
func (v *view) follow(st *route.Step, sent, before, now, lastRegexp string) (isExact bool) {
	template, _, _ := strings.Cut(st.Rewrite.URI, "?")
	pasted := variesWithPath.FindAllString(template, -1)
	picksFile := strings.HasPrefix(template, "{http.matchers.file.relative}")
	rooted := "/" + strings.TrimPrefix(now, "/")
	added, isLonger := strings.CutPrefix(rooted, strings.TrimSuffix(before, "/"))
	switch {
	case v.isFixed, template != "" && pasted == nil:
		*v = view{add: now, isFixed: true}
		return !strings.Contains(template, "orig_uri")
	case template == "" && now == before, picksFile && (rooted == before || rooted == scriptOf(before) && !strings.HasPrefix(v.add, rooted)):
		return true
	case picksFile && isLonger && before != "/" && strings.IndexAny(added, "./") == 0:
		v.tail += added
	case picksFile && !strings.HasSuffix(rooted, before):
		*v = view{add: now, isFixed: true}
		return true
	case !picksFile:
		v.tail += template[strings.LastIndexByte(template, '}')+1:]
	}
	v.strip, v.add = changedPrefix(sent, strings.TrimSuffix(rooted, v.tail))
	// handle_path /api* cuts inside a segment.
	if directory, name := path.Split(v.add); st.Rewrite.StripPathPrefix != "" && strings.HasSuffix(v.strip, name) && v.add != "" {
		v.strip, v.add = strings.TrimSuffix(v.strip, name), strings.TrimSuffix(directory, "/")
	}
	seen, _ := v.of(sent)
	return seen == rooted && keepsRestOfPath(st, pasted, lastRegexp)
}

func keepsRestOfPath(st *route.Step, pasted []string, lastRegexp string) bool {
	switch {
	case len(pasted)+len(st.Rewrite.PathRegexp) > 1, st.Rewrite.URISubstring != nil, st.Rewrite.StripPathSuffix != "":
		return false
	case st.Rewrite.PathRegexp != nil:
		return keepsRest(st.Rewrite.PathRegexp[0].Find)
	case pasted == nil:
		return true
	case strings.HasPrefix(pasted[0], "{http.regexp."):
		return keepsRest(lastRegexp)
	}
	return isWholePath(pasted[0])
}

// isWholePath is for the placeholders that a rewrite escapes.
func isWholePath(placeholder string) bool {
	return slices.Contains([]string{"{http.request.uri}", "{http.request.uri.path}", "{http.matchers.file.relative}"}, placeholder)
}
