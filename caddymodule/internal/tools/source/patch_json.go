package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/tidwall/gjson"
)

func (s *Statement) addJSONDirective(platforms []string) Patch {
	if !s.object.Exists() {
		return Patch{}
	}
	backend := ""
	if len(platforms) > 0 {
		backend = fmt.Sprintf(`, "backend": %s`, caddyconfig.JSON(platforms, nil))
	}
	text := `{"handle": [{"handler": "normalize_url"` + backend + `}]}`
	first := s.object
	if inner := s.object.Get("handle.0.routes.0"); inner.Exists() && s.object.Get("terminal").Bool() {
		first = inner
	}
	return newPatch("make this the first route of the site", text, s.Origin.splice(first.Index, first.Index, text+","))
}

func (s *Statement) setJSONOption(name, value string) Patch {
	for _, handler := range s.object.Get("handle").Array() {
		if old := handler.Get(name); old.Type == gjson.String {
			return s.replaceMember(name, old, fmt.Sprintf("%q: %q", name, value))
		}
	}
	return Patch{}
}

// replaceJSONGlobs writes a member in the place of the `path` that has the glob.
func (s *Statement) replaceJSONGlobs(glob, member string) Patch {
	for _, set := range s.object.Get("match").Array() {
		if globs := set.Get("path"); slices.Contains(stringsIn(globs), glob) {
			return s.replaceMember("path", globs, member)
		}
	}
	return Patch{}
}

func (s *Statement) replaceMember(name string, value gjson.Result, member string) Patch {
	start := strings.LastIndex(s.Origin.text[:value.Index], `"`+name+`"`)
	if start < 0 { // the name is spelled with escapes
		return Patch{}
	}
	advice := fmt.Sprintf("replace %q at %s with", name, s.Origin.PlaceAt(start))
	return newPatch(advice, member, s.Origin.splice(start, value.Index+len(value.Raw), member))
}

func (s *Statement) rewordJSONGlobs(with func(glob string) []string) Patch {
	for _, set := range s.object.Get("match").Array() {
		var before, after []string
		for _, glob := range set.Get("path").Array() {
			before = append(before, glob.Str)
			after = append(after, with(glob.Str)...)
		}
		if !slices.Equal(before, after) {
			return s.replaceJSONGlobs(before[0], fmt.Sprintf(`"path": %s`, caddyconfig.JSON(after, nil)))
		}
	}
	return Patch{}
}

func (s *Statement) copyRouteForPath(path string) Patch {
	if !s.object.Exists() || s.object.Get("match").Exists() {
		return Patch{}
	}
	matcher := fmt.Sprintf(`"match": [{"path": [%s]}]`, caddyconfig.JSON(path, nil))
	text := "{" + matcher + ", " + strings.TrimPrefix(s.object.Get("@ugly").Raw, "{")
	advice := fmt.Sprintf("before the route at %s that proxies it, put a copy with `%s`", s.Place, matcher)
	return newPatch(advice, text, s.Origin.splice(s.object.Index, s.object.Index, text+", "))
}

// stringsIn returns those of a value, at any depth.
func stringsIn(value gjson.Result) (all []string) {
	if value.Type != gjson.JSON {
		return []string{value.Str}
	}
	for _, inner := range value.ForEach {
		all = append(all, stringsIn(inner)...)
	}
	return all
}
