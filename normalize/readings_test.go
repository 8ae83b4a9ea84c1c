package normalize_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestReadings(t *testing.T) {
	for path, others := range map[string][]string{
		"/a/b%20c":   nil,
		"/a%2Fb":     {"/a/b"},
		"/a%5Cb":     {"/a/b"},
		"/a//b":      {"/a/b"},
		"/a;x/b%3By": {"/a/b%3By", "/a/b"},
		"/;/a":       {"//a", "/a"},
		"/a;x%2Fb":   {"/a", "/a;x/b", "/a/b"},
	} {
		if got, want := normalize.Readings(path), append([]string{path}, others...); !slices.Equal(got, want) {
			t.Errorf("Readings(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestReadingsOfLongPaths(t *testing.T) {
	padded := func(path string, length int) string { return path + strings.Repeat("x", length-len(path)) }
	for path, bounded := range map[string]bool{
		padded("/a%2Fb;c//d%5C", 2048): true,
		padded("/a%2Fb;c//d", 2049):    false,
		padded("/a%2Fb;c%3Bd", 9000):   true,
	} {
		if got := normalize.Readings(path) != nil; got != bounded {
			t.Errorf("%.20q, %d bytes: has readings: %v", path, len(path), got)
		}
	}
}

var anyParam = regexp.MustCompile(`(;|%3B)[^/]*`)

// slowReadings tries every combination of choices.
func slowReadings(path string) (readings []string) {
	for seed := range uint64(2 * 2 * 2 * 3 * 2) {
		slash, backslash := pick(&seed, "%2F", "/"), pick(&seed, "%5C", "/")
		cutsFirst, param, merges := pick(&seed, true, false), pick(&seed, nil, pathParam, anyParam), pick(&seed, true, false)
		reading := path
		if param != nil && cutsFirst {
			reading = param.ReplaceAllString(reading, "")
		}
		reading = strings.NewReplacer("%2F", slash, "%5C", backslash).Replace(reading)
		if param != nil && !cutsFirst {
			reading = param.ReplaceAllString(reading, "")
		}
		if merges {
			reading = slashRun.ReplaceAllString(reading, "/")
		}
		readings = append(readings, reading)
	}
	slices.Sort(readings)
	return slices.Compact(readings)
}

func checkReadings(t failer, target string) {
	canonical, err := normalize.Target("/" + target[:min(len(target), 600)])
	if err != nil {
		return
	}
	path, _, _ := strings.Cut(canonical, "?")
	readings := normalize.Readings(path)
	if want := slowReadings(path); readings[0] != path || !slices.Equal(slices.Sorted(slices.Values(readings)), want) {
		t.Fatalf("Readings(%q) = %q, want %q", path, readings, want)
	}
	if len(readings) > 1 && !normalize.IsAmbiguous(path) {
		t.Fatalf("%q has the readings %q, but is not ambiguous", path, readings)
	}
	for _, reading := range readings {
		if strings.Contains(reading+"/", "/../") {
			t.Fatalf("the reading %q of %q has a .. segment", reading, path)
		}
	}
}

func TestReadingsEqualTheReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkReadings(t, paths.Draw(t, "path")) })
}

func FuzzReadings(f *testing.F) {
	f.Add("a;x%2Fb//%5C.%3B")
	f.Fuzz(func(t *testing.T, path string) { checkReadings(t, path) })
}

func TestIsAmbiguous(t *testing.T) {
	for target, want := range map[string]bool{
		"/a%2520b?u=//c%2F": false, "/50%25": false, "/a?b;c": true, "/pub..%252fx": true, "/a%3Bb": true,
	} {
		if got := normalize.IsAmbiguous(target); got != want {
			t.Errorf("IsAmbiguous(%q) = %v", target, got)
		}
	}
}
