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
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// byRoute copies the route of the request's back end, with the path as its matcher. A path that is
// served under an exact pattern has no aliases.
func (b *bench) byRoute(c *outcome.Conflict) []Remedy {
	escaped, _, _ := strings.Cut(c.Other, "?")
	path := reading.Decode(escaped)
	end := b.stock.End
	if !isExactPattern(path) || strings.Contains(path, "%") || end == nil || end.Kind != route.Proxies {
		return nil
	}
	patch := b.stock.Site.Config.StatementOf(end).CopyForPath(path)
	if edited := b.tryPatch(patch); edited == nil || !b.opensOnlyRequest(edited, c.Matching) {
		return nil
	}
	return []Remedy{{Text: fmt.Sprintf("if %s is a page of its own, give it a route: %s", path, patch.Advice), Edit: &patch.Edits[0]}}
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
	lines := slices.DeleteFunc(b.statements(), func(s *source.Statement) bool { return !slices.ContainsFunc(s.Words, isPattern) })
	for _, line := range lines[:min(len(lines), maxPatches)] {
		patch := line.AddGlob(line.Words[slices.IndexFunc(line.Words, isPattern)], path)
		if edited := b.tryPatch(patch); edited != nil && b.leavesAlone(edited) {
			return []Remedy{{Text: "if this path belongs on that route as it is spelled, " + patch.Advice, Edit: &patch.Edits[0]}}
		}
	}
	return nil
}

// maxPatches bounds the lines at which one kind of patch is tried.
const maxPatches = 32

// statements returns those of the sites that may take the request, and of the named routes.
func (b *bench) statements() (all []*source.Statement) {
	for _, block := range b.config.Source.Blocks {
		if strings.HasPrefix(block.Name(), "&(") || b.mayTakeRequest(block.Words) {
			all = append(all, block.All()...)
		}
	}
	return all
}

// tryPatch returns the config after a patch, or nil if there is none or it then does not load.
func (b *bench) tryPatch(patch source.Patch) *offline.Config {
	if patch.Edits == nil {
		return nil
	}
	edited, _ := b.config.With(offline.Changes{Adjust: offline.Enforce, Edits: patch.Edits, Keep: b.mayTakeRequest})
	return edited
}

// isExactPattern is false for a path that a Caddyfile or a `path` matcher would not take as it is.
func isExactPattern(path string) bool {
	isUnsafe := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == unicode.ReplacementChar || strings.ContainsRune("*?[]{}\\\"`", r)
	}
	return strings.HasPrefix(path, "/") && !strings.ContainsFunc(path, isUnsafe)
}

// opensOnlyRequest reports whether, in an edited config, the request goes as it does
// without the directive, and a protected target is stopped as before.
func (b *bench) opensOnlyRequest(edited *offline.Config, protected string) bool {
	passage := send(edited, b.req, b.req.Target)
	if !getsThrough(passage, b.stock) || passage.End == nil {
		return false
	}
	goesAlike := len(passage.Logins) >= len(b.stock.Logins) && slices.Equal(passage.End.Upstreams, b.stock.End.Upstreams)
	return goesAlike && send(b.config, b.req, protected).NewStop(send(edited, b.req, protected)) == ""
}

// leavesAlone reports whether, in an edited config, neither the guard nor a denial stops the request. It may meet the route's own login.
func (b *bench) leavesAlone(edited *offline.Config) bool {
	passage := send(edited, b.req, b.req.Target)
	return passage.Cause == nil && passage.Denial == nil
}

var escape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// byKeepingEscapes needs the request to get through, and one with no escapes to arrive as before.
func (b *bench) byKeepingEscapes(c *outcome.Conflict) Remedy {
	line := b.config.StatementOf(c.Step)
	patch := line.KeepEscapes()
	if edited := b.tryPatch(patch); edited != nil && getsThrough(send(edited, b.req, b.req.Target), b.stock) {
		plain := escape.ReplaceAllString(b.req.Target, "a")
		before, after := send(b.config, b.req, plain), send(edited, b.req, plain)
		if before.Destination == after.Destination && before.Target == after.Target {
			return Remedy{Text: fmt.Sprintf("keep every escape: %s `%s`", patch.Advice, patch.Text), Edit: &patch.Edits[0]}
		}
	}
	if c.Step.Location != "" {
		return Remedy{Text: fmt.Sprintf("in the place of %s, change the path with `uri path_regexp`, and redirect to {uri} behind a scheme and a host", line.Place)}
	}
	return Remedy{Text: fmt.Sprintf("in the place of %s, change the path with `uri path_regexp`, which keeps every escape", line.Place)}
}
