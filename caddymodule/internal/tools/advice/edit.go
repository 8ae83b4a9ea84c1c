package advice

// The remedies that change a line of the config, and so concern one path alone.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// maxEditTries bounds the lines at which one kind of edit is tried.
const maxEditTries = 32

// A newRoute is an edit that serves one path, and how to tell an operator of it.
type newRoute struct {
	edit load.Edit
	how  string
}

// byRoute copies the route of the request's back end, with the path as its matcher. A path that is
// served under an exact pattern has no aliases.
func (b *bench) byRoute(c *outcome.Conflict) []Remedy {
	escaped, _, _ := strings.Cut(c.Other, "?")
	path := reading.Decode(escaped)
	if !isExactPattern(path) || strings.Contains(path, "%") || b.stock.End == nil {
		return nil
	}
	var routes []newRoute
	for _, line := range b.lines(isBackEndForPaths) {
		routes = append(routes, b.copyWithMatcher(line, path))
	}
	if b.judge.Config.Source.IsJSON {
		routes = b.routesInJSON(path)
	}
	for _, r := range routes {
		site := b.tryEdit(r.edit)
		if site != nil && b.opensOnlyRequest(site, c.Matching) {
			return []Remedy{{Text: fmt.Sprintf("if %s is a page of its own, give it a route: %s", path, r.how), Edit: &r.edit}}
		}
	}
	return nil
}

// isBackEndForPaths is false for a line with a named matcher, which may ask for more than a path.
func isBackEndForPaths(line *load.Line) bool {
	isBackEnd := slices.Contains([]string{"reverse_proxy", "php_fastcgi", "php_server"}, line.Words[0])
	return isBackEnd && !strings.HasPrefix(matcherOf(line), "@")
}

// matcherOf returns the @name, path or * behind a directive, or "".
func matcherOf(line *load.Line) string {
	if len(line.Words) > 1 && strings.IndexAny(line.Words[1], "@/*") == 0 {
		return line.Words[1]
	}
	return ""
}

var blockOrComment = regexp.MustCompile(`(?s)\s+(\{\s|#).*`)

func (b *bench) copyWithMatcher(line *load.Line, matcher string) newRoute {
	place := line.Place
	text := b.textOf(line)
	// In a snippet, the copy would be for every site that imports it.
	if len(line.Imports) > len(line.Parent.Imports) {
		place = line.Imports[len(line.Parent.Imports)]
		text = render(line)
	}
	name := line.Words[0]
	indent, rest, _ := strings.Cut(text, name)
	if old := matcherOf(line); old != "" {
		_, rest, _ = strings.Cut(rest, old)
	}
	text = indent + name + " " + matcher + rest
	how := fmt.Sprintf("add `%s` above %s", strings.TrimSpace(blockOrComment.ReplaceAllString(text, "")), place)
	if line.HasBlock {
		how += ", with the block of " + line.String()
	}
	return newRoute{load.Edit{File: place.File, First: place.Line, Last: place.Line - 1, Text: text}, how}
}

// bySpelling adds the path as it was sent to the matcher. A pattern that spells %2F or // has chosen that reading.
func (b *bench) bySpelling(c *outcome.Conflict) []Remedy {
	path, _, _ := strings.Cut(c.Other, "?")
	if !isExactPattern(path) {
		return nil
	}
	isPattern := func(word string) bool {
		return strings.IndexAny(word, "/*") == 0 && slices.Contains(strings.Fields(c.Matcher), strings.ToLower(word))
	}
	for _, line := range b.lines(func(line *load.Line) bool { return line.IsVerbatim && slices.ContainsFunc(line.Words, isPattern) }) {
		pattern := line.Words[slices.IndexFunc(line.Words, isPattern)]
		first, _, _ := strings.Cut(b.textOf(line), "\n")
		edit := load.Edit{File: line.File, First: line.Line, Last: line.Line, Text: strings.Replace(first, pattern, pattern+" "+path, 1)}
		how := fmt.Sprintf("add `%s` to the patterns at %s", path, line.Place)
		if !slices.Contains(line.Words, "path") { // a directive takes one pattern only
			name := fmt.Sprint("@paths", line.Line)
			definition := fmt.Sprintf("%s path %s %s", name, pattern, path)
			indent, _, _ := strings.Cut(first, line.Words[0])
			edit.Text = indent + definition + "\n" + strings.Replace(first, pattern, name, 1)
			how = fmt.Sprintf("add `%s` above %s, and write `%s` there for %s", definition, line.Place, name, pattern)
		}
		site := b.tryEdit(edit)
		if site != nil && b.leavesAlone(site) {
			return []Remedy{{Text: "if this path belongs on that route as it is spelled, " + how, Edit: &edit}}
		}
	}
	return nil
}

// isExactPattern is false for a path that a Caddyfile or a `path` matcher would not take as it is.
func isExactPattern(path string) bool {
	isUnsafe := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == unicode.ReplacementChar || strings.ContainsRune("*?[]{}\\\"`", r)
	}
	return strings.HasPrefix(path, "/") && !strings.ContainsFunc(path, isUnsafe)
}

// tryEdit returns the request's site after an edit, or nil if the config then does not load.
func (b *bench) tryEdit(edit load.Edit) *offline.Site {
	site, _ := b.load(offline.Changes{Adjust: offline.Enforce, Edits: []load.Edit{edit}})
	return site
}

// opensOnlyRequest reports whether, in an edited site, the request goes as it does
// without the directive, and a protected target is stopped as before.
func (b *bench) opensOnlyRequest(site *offline.Site, protected string) bool {
	passage := b.send(site, b.req.Target)
	if !b.getsThrough(passage) || passage.End == nil {
		return false
	}
	goesAlike := len(passage.Logins) >= len(b.stock.Logins) && slices.Equal(passage.End.Upstreams, b.stock.End.Upstreams)
	return goesAlike && b.send(b.enforcing, protected).NewStop(b.send(site, protected)) == ""
}

// leavesAlone reports whether, in an edited site, neither the guard nor a denial stops the request. It may meet the route's own login.
func (b *bench) leavesAlone(site *offline.Site) bool {
	passage := b.send(site, b.req.Target)
	return passage.Cause == nil && passage.Denial == nil
}

// lines returns the wanted ones, at any depth, of the sites that may take the request.
func (b *bench) lines(isWanted func(*load.Line) bool) (found []*load.Line) {
	var search func(block []*load.Line)
	search = func(block []*load.Line) {
		for _, line := range block {
			if len(line.Words) > 0 && isWanted(line) {
				found = append(found, line)
			}
			search(line.Block)
		}
	}
	for _, block := range b.judge.Config.Source.Blocks {
		if b.mayTakeRequest(block.Words) {
			search(block.Block)
		}
	}
	return found[:min(len(found), maxEditTries)]
}

// textOf returns a line with its block, as the file has them.
func (b *bench) textOf(line *load.Line) string {
	lines := strings.Split(b.judge.Config.Source.Files[line.File], "\n")
	return strings.Join(lines[line.Line-1:line.LastLine], "\n")
}

// render writes a line with its block, and with the arguments of its snippet filled in.
func render(line *load.Line) string {
	var words []string
	for _, word := range line.Words {
		if word == "" || strings.ContainsAny(word, " \t\n\"#") {
			word = "`" + word + "`"
		}
		words = append(words, word)
	}
	text := strings.Join(words, " ")
	if !line.HasBlock {
		return text
	}
	text += " {"
	for _, inner := range line.Block {
		text += "\n\t" + render(inner)
	}
	return text + "\n}"
}
