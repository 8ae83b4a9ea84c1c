package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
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
	return newPatch("make this the first route of the site", text, s.file.splice(first.Index, first.Index, text+","))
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
		if globs := set.Get("path"); slices.Contains(survey.StringsIn(globs), glob) {
			return s.replaceMember("path", globs, member)
		}
	}
	return Patch{}
}

func (s *Statement) replaceMember(name string, value gjson.Result, member string) Patch {
	start := strings.LastIndex(s.file.text[:value.Index], `"`+name+`"`)
	if start < 0 { // the name is spelled with escapes
		return Patch{}
	}
	advice := fmt.Sprintf("replace %q at %s with", name, Place{s.File, s.file.lineAt(start)})
	return newPatch(advice, member, s.file.splice(start, value.Index+len(value.Raw), member))
}
