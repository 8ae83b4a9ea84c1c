package check

import (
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
	made := viewOfRewrite(st, template, before, now)
	// A script that a rewrite has put before the path loses that to try_files.
	losesRest := made == view{} && len(now) < len(before) && strings.HasPrefix(v.add, now)
	if v.isFixed || made.isFixed || losesRest {
		*v = view{add: now, isFixed: true}
		return !strings.Contains(template, "orig_uri")
	}
	if made == (view{}) {
		return true
	}
	*v, isExact = v.then(made)
	seen, _ := v.of(sent)
	return isExact && strings.TrimPrefix(seen, "/") == strings.TrimPrefix(now, "/") && keepsRestOfPath(st, template, made.strip, lastRegexp)
}

// viewOfRewrite returns what one step has made of a path. template is the path of its URI.
func viewOfRewrite(st *route.Step, template, before, now string) (v view) {
	picksFile := strings.HasPrefix(template, "{http.matchers.file.relative}")
	// A rewrite may leave a path without its slash.
	before, now = "/"+strings.TrimPrefix(before, "/"), "/"+strings.TrimPrefix(now, "/")
	added, isLonger := strings.CutPrefix(now, strings.TrimSuffix(before, "/"))
	switch {
	case template != "" && !variesWithPath.MatchString(template):
		return view{isFixed: true}
	case now == before, picksFile && now == scriptOf(before):
		return view{}
	case picksFile && isLonger && before != "/" && strings.IndexAny(added, "./") == 0:
		return view{tail: now[len(before):]}
	case picksFile && !strings.HasSuffix(now, before):
		return view{isFixed: true}
	case template == "" && st.Rewrite.StripPathPrefix != "": // it may cut inside a segment
		return view{strip: strings.TrimSuffix(strings.TrimSuffix(before, now[1:]), "/")}
	}
	v.tail = template[strings.LastIndexByte(template, '}')+1:]
	v.strip, v.add = changedPrefix(before, strings.TrimSuffix(now, v.tail))
	return v
}

// keepsRestOfPath reports whether a rewrite that has stripped a prefix from one path does the same to all, and leaves their rest whole.
func keepsRestOfPath(st *route.Step, template, stripped, lastRegexp string) bool {
	pasted := variesWithPath.FindAllString(template, -1)
	spellsPrefix := func(expr string) bool {
		return keepsRest(expr) && strings.Contains(strings.ToLower(strings.ReplaceAll(expr, `\`, "")), "^"+strings.ToLower(stripped))
	}
	switch {
	case len(pasted)+len(st.Rewrite.PathRegexp) > 1, st.Rewrite.URISubstring != nil, st.Rewrite.StripPathSuffix != "":
		return false
	case st.Rewrite.PathRegexp != nil:
		return spellsPrefix(st.Rewrite.PathRegexp[0].Find)
	case pasted == nil:
		return true
	case strings.HasPrefix(pasted[0], "{http.regexp."):
		return spellsPrefix(lastRegexp)
	}
	return isWholePath(pasted[0]) && stripped == ""
}

// isWholePath is for the placeholders that a rewrite escapes.
func isWholePath(placeholder string) bool {
	return slices.Contains([]string{"{http.request.uri}", "{http.request.uri.path}", "{http.matchers.file.relative}"}, placeholder)
}
