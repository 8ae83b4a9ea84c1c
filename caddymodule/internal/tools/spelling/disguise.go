package spelling

import (
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// Disguises returns the spellings of a plain path that Caddy takes for an allowed one, such as /public/a.
// They rank behind those of [Of].
func Disguises(plain, allowed string) []Spelling {
	withSuffix := ""
	if suffix := path.Ext(allowed); suffix != "" {
		withSuffix = plain + ";" + suffix
	}
	return slices.DeleteFunc([]Spelling{
		{climbingOut(plain, allowed), reading.PathParams, []Reader{tomcat}, len(forms)},
		{withSuffix, reading.PathParams, []Reader{tomcat}, len(forms)},
		{climbingIn(plain, allowed), reading.DotSegment, onEveryPlatform(anyRouter), len(forms)},
	}, func(s Spelling) bool { return s.Target == "" })
}

// climbingOut starts in the directory of the allowed path, and leaves it by dots that only the back end sees.
func climbingOut(plain, allowed string) string {
	directory, _ := path.Split(allowed)
	shared := directory
	for !strings.HasPrefix(plain, shared) {
		shared, _ = path.Split(strings.TrimSuffix(shared, "/"))
	}
	if shared == directory {
		return ""
	}
	levels := strings.Count(directory[len(shared):], "/")
	return directory + strings.Repeat("..;/", levels) + plain[len(shared):]
}

// climbingIn starts at the plain path, and leaves it by dots that only Caddy's matchers
// resolve. A router that takes them for data serves what is below the plain path.
func climbingIn(plain, allowed string) string {
	plain = strings.TrimSuffix(plain, "/")
	if plain == "" {
		return ""
	}
	return plain + "/" + strings.Repeat("..%2F", strings.Count(plain, "/")) + strings.TrimPrefix(allowed, "/")
}
