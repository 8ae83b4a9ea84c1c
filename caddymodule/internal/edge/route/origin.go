package route

import (
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	maphandler "github.com/caddyserver/caddy/v2/modules/caddyhttp/map"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// A capture is a regexp matcher, with the placeholder of what it reads. The name of one inside an expression is empty.
type capture struct {
	name, source string
}

// A History is what has defined the placeholders of a request. Caddy keeps only their values.
type History struct {
	Request *http.Request
	// Routes are those that it has entered, and Steps those that have run.
	Routes []*Route
	Steps  []*Step

	// traced holds each placeholder from when it is first looked up, since definitions may refer to each other in a circle.
	traced map[moment]paste.Text
}

// A moment is a placeholder after some number of steps. A var may be made from its own earlier value.
type moment struct {
	placeholder string
	steps       int
}

// Pasted returns what a rewrite, a redirect or that of a file server makes of its placeholders, and whether it takes text from the path for syntax.
func (h History) Pasted(s *Step) (result string, isMisread bool) {
	h.traced = map[moment]paste.Text{}
	if s.Kind == ServesFiles {
		_, _, original := target.Original(h.Request)
		served := h.Request.URL.Path
		mayRedirect := served != original.Path && (served == "" || path.Base(served) == path.Base(original.Path))
		location := paste.Of(path.Clean(original.Path), paste.Decoded)
		return location.String(), mayRedirect && location.LeavesSite()
	}
	if s.Rewrite == nil {
		location := h.expand(s.Location)
		return location.String(), location.LeavesSite()
	}
	uri := h.expandBy(paste.PathOfRewrite(s.Rewrite.URI), func(placeholder, value string) paste.Text {
		if paste.IsEscapedByRewrite(placeholder) {
			return paste.Of(target.EscapePath(value), paste.Escaped)
		}
		return h.trace(placeholder, value)
	})
	return uri.String(), uri.IsReparsed()
}

func (h History) expand(template string) paste.Text {
	return h.expandBy(template, h.trace)
}

func (h History) expandBy(template string, textOf func(placeholder, value string) paste.Text) paste.Text {
	expanded, _ := target.Replacer(h.Request).ReplaceFunc(template, func(placeholder string, value any) (any, error) {
		return string(textOf(placeholder, caddy.ToString(value))), nil
	})
	return paste.Text(expanded)
}

// trace returns the value of a placeholder with the origins of its pieces.
func (h History) trace(placeholder, value string) paste.Text {
	if origin, isKnown := paste.OriginOf(placeholder); isKnown {
		return paste.Of(value, origin)
	}
	now := moment{placeholder, len(h.Steps)}
	if text, isTraced := h.traced[now]; isTraced {
		return text
	}
	h.traced[now] = paste.Of(value, paste.Decoded)

	var text paste.Text
	if name, isCapture := strings.CutPrefix(placeholder, "http.regexp."); isCapture {
		text = h.captured(value, h.originOfCapture(name))
	} else {
		text = h.definitionOf(placeholder)
	}
	// What it was made from has changed since, so its pieces can no longer be told apart.
	if text.String() != value {
		text = paste.Of(value, text.Origin())
	}
	h.traced[now] = text
	return text
}

// originOfCapture takes "1" or "name.1". It is that of the last matcher which may have set it.
func (h History) originOfCapture(group string) paste.Origin {
	name, _, isNamed := strings.Cut(group, ".")
	for _, r := range slices.Backward(h.Routes) {
		var origins []paste.Origin
		for _, c := range r.captures {
			if !isNamed || c.name == name || c.name == "" {
				origins = append(origins, h.expand(c.source).Origin())
			}
		}
		if origins != nil {
			return slices.Max(origins)
		}
	}
	return paste.Decoded // of a route that was skipped for another of its matchers
}

// captured returns a part of some text of the given origin. A part of {uri} may lie in the query alone.
func (h History) captured(part string, origin paste.Origin) paste.Text {
	u := h.Request.URL
	if origin == paste.Escaped && strings.Contains(u.RawQuery, part) && !strings.Contains(target.Path(u), part) {
		origin = paste.Meant
	}
	return paste.Of(part, origin)
}

// definitionOf works out a var or the output of a map anew. Of vars the last counts, and of maps the first.
func (h History) definitionOf(placeholder string) paste.Text {
	if name, isVar := strings.CutPrefix(placeholder, "http.vars."); isVar {
		for i, s := range slices.Backward(h.Steps) {
			if vars, ok := s.Handler.(*caddyhttp.VarsMiddleware); ok && (*vars)[name] != nil {
				h.Steps = h.Steps[:i]
				return h.expand(caddy.ToString((*vars)[name]))
			}
		}
		return ""
	}
	for _, s := range h.Steps {
		if column := slices.Index(s.MapsTo, placeholder); column >= 0 {
			return h.outputOf(s, column)
		}
	}
	return ""
}

func (h History) outputOf(s *Step, column int) paste.Text {
	m := s.Handler.(*maphandler.Handler)
	source := h.expand(m.Source)
	input := source.String()
	for i, mapping := range m.Mappings {
		output := mapping.Outputs[column]
		re := s.mapRegexps()[i]
		switch {
		case output == nil:
		case re == nil && mapping.Input == input:
			return h.expand(caddy.ToString(output))
		case re != nil && re.MatchString(input):
			return h.expandGroups(re, caddy.ToString(output), input, source.Origin())
		}
	}
	if column < len(m.Defaults) {
		return h.expand(m.Defaults[column])
	}
	return ""
}

// expandGroups fills in ${1} and the like.
func (h History) expandGroups(re *regexp.Regexp, template, input string, origin paste.Origin) paste.Text {
	var groups paste.Text
	var bounds []int
	for _, group := range re.FindStringSubmatch(input) {
		start := len(groups)
		groups += h.captured(group, origin)
		bounds = append(bounds, start, len(groups))
	}
	return paste.Text(re.ExpandString(nil, template, string(groups), bounds))
}

func describeMap(m *maphandler.Handler) Step {
	// Caddy keeps its own private.
	compile := func() []*regexp.Regexp {
		regexps := make([]*regexp.Regexp, len(m.Mappings))
		for i, mapping := range m.Mappings {
			if mapping.InputRegexp != "" {
				regexps[i], _ = regexp.Compile(mapping.InputRegexp) // Caddy has refused a bad one
			}
		}
		return regexps
	}
	return Step{Kind: Sets, MapsTo: m.Destinations, mapRegexps: sync.OnceValue(compile)}
}

func capturesOfVars(m caddyhttp.MatchVarsRE) (captures []capture) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		source := key
		if !strings.HasPrefix(key, "{") {
			source = "{http.vars." + key + "}"
		}
		captures = append(captures, capture{m[key].Name, source})
	}
	return captures
}

func capturesOfHeaders(m caddyhttp.MatchHeaderRE) (captures []capture) {
	for _, re := range m {
		captures = append(captures, capture{name: re.Name})
	}
	return captures
}

// capturesOfExpression does not look at the arguments, so it takes vars_regexp to read the path.
func capturesOfExpression(expr string) []capture {
	switch {
	case strings.Contains(expr, "path_regexp"), strings.Contains(expr, "vars_regexp"):
		return []capture{{source: "{" + paste.Path + "}"}}
	case strings.Contains(expr, "header_regexp"):
		return []capture{{}}
	}
	return nil
}

// riskOfPasting is for a step whose earlier ones in its route are known.
func (s *Step) riskOfPasting() paste.Risk {
	if s.Rewrite != nil {
		return paste.RiskOfRewrite(s.Rewrite.URI)
	}
	if s.Location == "" {
		return paste.Never
	}
	risk := paste.RiskOfRedirect(s.Location)
	// The path that is found odd or not is the one at the route's start.
	if risk == paste.IfOdd && reachOf(s.Route.Steps).Has(Rewrite) {
		return paste.Always
	}
	return risk
}
