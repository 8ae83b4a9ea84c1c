package pattern_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// anyOf reads a text that starts with ~ as a regexp, and any other as a glob.
func anyOf(texts ...string) (c pattern.Condition) {
	for _, text := range texts {
		c.AnyOf = append(c.AnyOf, automaton(text))
	}
	return c
}

func automaton(text string) *pattern.Automaton {
	if expr, isRegexp := strings.CutPrefix(text, "~"); isRegexp {
		return pattern.Regexp(expr)
	}
	return pattern.Glob(text)
}

func noneOf(texts ...string) pattern.Condition {
	c := anyOf(texts...)
	c.Not = true
	return c
}

func behind(strip, add string, c pattern.Condition) pattern.Condition {
	c.Strip, c.Add = strip, add
	return c
}

func all(conditions ...pattern.Condition) []pattern.Condition { return conditions }

func TestSearchFindsReadablePaths(t *testing.T) {
	for want, conditions := range map[string][]pattern.Condition{
		"/a":         nil,
		"/":          all(anyOf("/")),
		"/admin/a":   all(anyOf("/admin/*")),
		"/a.css":     all(anyOf("*.css")),
		"/.env":      all(anyOf(`~/\.env`)),
		"/.git/a":    all(anyOf("*/.git/*")),
		"/a.php/a":   all(anyOf(`~\.php/`)),
		"/.a/a.css":  all(anyOf(`~/\.`), anyOf("*.css")),
		"/a.old":     all(anyOf(`~(~|\.old)$`)),
		"/admiN":     all(anyOf("/admin"), noneOf("~^/admin")),
		"/b/a":       all(anyOf("/a/*", "/b/*"), noneOf("/a*")),
		"/files/?":   all(anyOf("/files/*"), anyOf(`~[?#]`)),
		"/" + kelvin: all(anyOf("/k"), noneOf("~[kK]")),
		"/api/users": all(anyOf("/api/*"), behind("/api", "", anyOf("/users"))),
		"/apiusers":  all(behind("/api", "", anyOf("/users"))),
		"/api":       all(behind("/api", "", anyOf("/"))),
		"/v1/x":      all(behind("/v1/", "/app/", anyOf("/app/x"))),
		"/secret":    all(behind("", "/app", anyOf("/app/secret"))),
		"/known":     all(anyOf("/{vars.x}", "/known")),
	} {
		if got := pattern.Search(conditions...); got != (pattern.Result{Answer: pattern.Yes, Path: want}) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestSearchKnowsWhenThereIsNoPath(t *testing.T) {
	for name, conditions := range map[string][]pattern.Condition{
		"no pattern":           all(anyOf()),
		"no slash":             all(anyOf("index.php")),
		"a dot segment":        all(anyOf("/a/../b")),
		"one that is stripped": all(anyOf("/a../b"), behind("/a", "", anyOf("*"))),
		"covered":              all(anyOf("/a/*.php"), noneOf("*.php")),
		"another prefix":       all(behind("", "/app", anyOf("/api/*"))),
		"whatever is unknown":  all(anyOf("/a"), anyOf("/b"), anyOf("/{vars.x}"), noneOf("/%2f")),
		"a long list":          all(anyOf(numbered("/p%d/*", 300)...), noneOf(numbered("/p%d*", 300)...)),
		"many suffixes":        all(anyOf(numbered("*.e%d", 300)...), noneOf(numbered("*e%d", 300)...)),
	} {
		if got := pattern.Search(conditions...); got != (pattern.Result{Answer: pattern.No}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestSearchSaysWhyItDoesNotKnow(t *testing.T) {
	for _, test := range []struct {
		conditions   []pattern.Condition
		path, reason string
	}{
		{all(anyOf("/a"), noneOf("/{vars.x}")), "/a", "`/{vars.x}` has a placeholder"},
		{all(anyOf("/a"), anyOf("/b", "~[ab]*a[ab]{20}")), "/a", "needs too large an automaton"},
		{all(behind("/\xff", "", anyOf("/a"))), "/a", "cannot be parsed"},
		{all(anyOf("~a.{8}$"), anyOf("~b.{8}$"), anyOf("~c.{8}$"), anyOf("~d.{8}$")), "", "too many combinations"},
	} {
		got := pattern.Search(test.conditions...)
		if got.Answer != pattern.Maybe || got.Path != test.path || !strings.Contains(got.Reason, test.reason) {
			t.Errorf("got %+v, want %q and %q", got, test.path, test.reason)
		}
	}
}

func numbered(format string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf(format, i))
	}
	return texts
}

// A demand is a condition, with Caddy's matchers to judge it by.
type demand struct {
	pattern.Condition
	subjects []subject
}

func randomDemand(rng *rand.Rand) (d demand) {
	d.Not = rng.IntN(2) == 0
	d.Strip = pick(rng, []string{"", "", "", "/a", "/b/"})
	d.Add = pick(rng, []string{"", "", "", "/a", "/b/"})
	for range 1 + rng.IntN(3) {
		s := glob(pick(rng, []string{"/", "*"}) + join(rng, []string{"a", "b", ".", "a/", "*b", "?a"}, 2) + pick(rng, []string{"", "*"}))
		if rng.IntN(2) == 0 {
			s, _ = regex(randomExpr(rng, []string{"a", "b", "A", `\.`, "/", ".", "^/", "$", "[^a]", `\b`}, 1) + pick(rng, []string{"a", "b$", "/"}))
		}
		d.subjects = append(d.subjects, s)
		d.AnyOf = append(d.AnyOf, s.Automaton)
	}
	return d
}

func isPlain(path string) bool { return caddyhttp.CleanPath(path, true) == path }

func (d demand) isMetBy(path string) bool {
	if !strings.HasPrefix(strings.ToLower(path), d.Strip) {
		return d.Not
	}
	stripped := "/" + strings.TrimPrefix(path[len(d.Strip):], "/")
	if !isPlain(stripped) {
		return false
	}
	for _, s := range d.subjects {
		if s.caddyMatches(d.Add + stripped) {
			return !d.Not
		}
	}
	return d.Not
}

func areMetBy(demands []demand, path string) bool {
	for _, d := range demands {
		if !d.isMetBy(path) {
			return false
		}
	}
	return isPlain(path) && strings.HasPrefix(path, "/")
}

// bruteForce returns the first of the shortest paths of up to six characters, or "".
func bruteForce(demands []demand) string {
	for paths := []string{"/"}; len(paths) > 0; paths = paths[1:] {
		if areMetBy(demands, paths[0]) {
			return paths[0]
		}
		if len(paths[0]) < 6 {
			for _, c := range "abA./" {
				paths = append(paths, paths[0]+string(c))
			}
		}
	}
	return ""
}

func TestSearchAgreesWithBruteForce(t *testing.T) {
	needsTables(t)
	rng := rand.New(rand.NewPCG(5, 6))
	counts := map[pattern.Answer]int{}
	for i := range 1000 {
		var demands []demand
		var conditions []pattern.Condition
		for range 1 + rng.IntN(5) {
			d := randomDemand(rng)
			demands, conditions = append(demands, d), append(conditions, d.Condition)
		}
		got, short := pattern.Search(conditions...), bruteForce(demands)
		counts[got.Answer]++
		// Only the names that were put in can make it longer than the shortest.
		const mostPutIn = len("a" + ".a/a")
		switch {
		case got.Answer == pattern.Maybe:
			t.Errorf("case %d: %s", i, got.Reason)
		case got.Answer == pattern.No && short != "":
			t.Errorf("case %d: none is found, but there is %q", i, short)
		case got.Answer == pattern.Yes && !areMetBy(demands, got.Path):
			t.Errorf("case %d: %q does not meet the conditions", i, got.Path)
		case short != "" && len(got.Path) > len(short)+mostPutIn:
			t.Errorf("case %d: %q is found, but there is %q", i, got.Path, short)
		}
	}
	if counts[pattern.Yes] < 100 || counts[pattern.No] < 100 {
		t.Errorf("the answers are one-sided: %v", counts)
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, count := range []int{100, 1000} {
		for _, kind := range []string{"/section%d/*", "*.ext%d", "*/dir%d/*", `~^/app%d/.*\.php$`} {
			list := numbered(kind, count)
			for name, conditions := range map[string][]pattern.Condition{
				"any":         all(anyOf(list...)),
				"avoid":       all(anyOf("/other/*"), noneOf(list...)),
				"all but one": all(anyOf(list...), noneOf(list[:count-1]...)),
			} {
				b.Run(fmt.Sprintf("%s/%s/%d", name, strings.ReplaceAll(kind, "/", "_"), count), func(b *testing.B) {
					pattern.Search(conditions...) // builds the tables
					for b.Loop() {
						if got := pattern.Search(conditions...); got.Answer != pattern.Yes {
							b.Fatalf("got %+v", got)
						}
					}
				})
			}
		}
	}
}

func TestSearchWithAnAppendedText(t *testing.T) {
	for glob, want := range map[string]string{"/x/secret.html": "/secret", "*.css": ""} {
		if got := pattern.Search(pattern.Condition{AnyOf: []*pattern.Automaton{pattern.Glob(glob)}, Add: "/x", Append: ".html"}); got.Path != want {
			t.Errorf("%s: got %+v, want %q", glob, got, want)
		}
	}
}
