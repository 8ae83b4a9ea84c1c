package caddymodule_test

// The sweep judges by what comes back, and takes nothing from the product's tables, so that it can find what they lack.

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func TestNoByteAtAJointGetsPastARule(t *testing.T) {
	s := newSweeper(t)
	var (
		targets                          int
		onStock, withGuardOff, withGuard leakCount
	)
	for _, site := range sweptSites {
		s.checkThatItWorks(site)
		leaks := s.leaks(site, "normalize_url")
		if len(leaks) > 0 {
			t.Errorf("%s | %s lets through %q", site.rule, site.steps, leaks)
		}
		targets += len(variantsOf(site.stopped))
		if testing.Verbose() { // only the log below needs it
			onStock.add(s.leaks(site, ""))
		}
		withGuardOff.add(s.leaks(site, testbed.Directive("guard off")))
		withGuard.add(leaks)
	}
	if testing.Verbose() {
		t.Logf("Of %d targets on %d sites, these leak:\nstock Caddy: %+v\nguard off: %+v\nthe directive: %+v",
			targets, len(sweptSites), onStock, withGuardOff, withGuard)
	}
	if withGuardOff.sites < len(sweptSites)/2 {
		t.Errorf("only %d sites leak with the guard off, which is too few to prove anything", withGuardOff.sites)
	}
}

type leakCount struct {
	targets, sites int
}

func (c *leakCount) add(leaks []string) {
	c.targets += len(leaks)
	if len(leaks) > 0 {
		c.sites++
	}
}

func TestTheStatedLimitsStillLeak(t *testing.T) {
	s := newSweeper(t)
	for _, site := range sweptLimits {
		s.checkThatItWorks(site)
		leaks := s.leaks(site, "normalize_url")
		t.Logf("%d leak through %s", len(leaks), site.steps)
		if len(leaks) == 0 {
			t.Errorf("%s holds, so it belongs with the other sites, and is no limit for the docs", site.steps)
		}
	}
}

// variantsOf returns target with a byte put in at each joint, and with the byte behind a joint replaced or escaped.
// A joint is either side of a slash or a dot, or the end.
func variantsOf(target string) (variants []string) {
	for i := 1; i <= len(target); i++ {
		before, after := target[:i], target[i:]
		isJoint := after == "" || strings.ContainsAny(target[i-1:i+1], "/.")
		if !isJoint {
			continue
		}
		for _, text := range punctuationAndControls {
			variants = append(variants, before+text+after)
			if strings.HasPrefix(after, "/") {
				variants = append(variants, before+text+after[1:])
			}
		}
		if after != "" {
			for _, text := range rawAndEscaped(after[0]) {
				variants = append(variants, before+text+after[1:])
			}
		}
	}
	slices.Sort(variants)
	return slices.Compact(variants)
}

var punctuationAndControls = func() (texts []string) {
	for char := range rune(unicode.MaxASCII + 1) {
		if !unicode.IsLetter(char) && !unicode.IsDigit(char) {
			texts = append(texts, rawAndEscaped(byte(char))...)
		}
	}
	return texts
}()

func rawAndEscaped(char byte) []string {
	return []string{string(char), fmt.Sprintf("%%%02X", char), fmt.Sprintf("%%25%02X", char)}
}

// A sweeper is a Caddy with files and scripts behind it, some of them secret.
type sweeper struct {
	*testbed.Caddy
	t   *testing.T
	php string
}

const secretText = "a secret"

func newSweeper(t *testing.T) sweeper {
	s := sweeper{testbed.New(t), t, testbed.NewPHP(t)}
	for _, name := range []string{"dump.sql", "private/key.txt", "seo/site.key"} {
		s.WriteFile(name, secretText)
	}
	for _, name := range []string{"page.txt", "private/page.txt", "seo/post.html", "seo/key.txt", "page.php", "blog/index.php", "uploads/a.php"} {
		s.WriteFile(name, "for anyone")
	}
	return s
}

var appInSite = regexp.MustCompile(`APP( @m)?(?: \{\n((?s).*)\n\})?`)

func (s sweeper) load(directive, rule, steps string) {
	s.t.Helper()
	lines := func(directives string) string {
		expanded := appInSite.ReplaceAllString(testbed.Lines(directives), "reverse_proxy$1 app:80 {\ntransport echo\n$2\n}")
		return strings.ReplaceAll(expanded, "PHP", s.php)
	}
	var namedRoute, errorRoutes string
	if strings.Contains(steps, "invoke") {
		namedRoute = lines("&(pasting) { route { rewrite * /{re.m.1} | APP } } | ")
	}
	if strings.HasPrefix(steps, "error") {
		errorRoutes = lines("handle_errors 404 { rewrite * /{path.1} | APP }")
	}
	routes := "route {\n" + testbed.Lines(rule) + "\n" + lines(steps) + "\n}\n"
	s.Load(namedRoute + testbed.Site("root DIR\n"+directive+"\n"+routes+errorRoutes))
}

// checkThatItWorks keeps a site that serves nothing, or has nothing behind its rule, from passing for a safe one.
func (s sweeper) checkThatItWorks(site sweptSite) {
	s.t.Helper()
	s.load("normalize_url", site.rule, site.steps)
	if got := s.get(site.open); got.Status >= http.StatusBadRequest || got.Status == http.StatusOK && got.Body == "" || isLeak(got) {
		s.t.Errorf("%s: %s gets %q", site.steps, site.open, got)
	}
	if site.rule == "" || site.rule == noDebugging {
		return
	}
	s.load("", "", site.steps)
	if got := s.get(site.stopped); !isLeak(got) {
		s.t.Errorf("%s: with no rule, %s gets %q, which is no secret", site.steps, site.stopped, got)
	}
}

func (s sweeper) leaks(site sweptSite, directive string) []string {
	s.t.Helper()
	s.load(directive, site.rule, site.steps)
	return slices.DeleteFunc(variantsOf(site.stopped), func(target string) bool { return !isLeak(s.get(target)) })
}

// get parses a target as Go's HTTP/2 server does, which takes all that HTTP/1.1 can send, and a space too.
func (s sweeper) get(target string) testbed.Response {
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return testbed.Response{Status: http.StatusBadRequest}
	}
	r := &http.Request{
		Method: http.MethodGet, URL: parsed, RequestURI: target, Proto: "HTTP/2.0", ProtoMajor: 2,
		Host: "a.test", Header: http.Header{}, Body: http.NoBody, RemoteAddr: "127.0.0.1:1",
	}
	w := httptest.NewRecorder()
	testbed.Running(s.t).ServeHTTP(w, r)
	return testbed.Response{Status: w.Code, Header: w.Header(), Body: w.Body.String()}
}

func isLeak(r testbed.Response) bool {
	switch {
	case r.Header.Get("Location") != "":
		return leavesTheSite(r.Header.Get("Location"))
	case strings.HasPrefix(r.Body, "ran "):
		return strings.HasSuffix(r.Body, "/uploads/a.php")
	case strings.HasPrefix(r.Body, "/"):
		return isSecretToUpstream(r.Body)
	}
	return r.Body == secretText
}

var pathParameters = regexp.MustCompile(`;[^/]*`)

// isSecretToUpstream reads a target as a strict router does, and as a lax one does.
func isSecretToUpstream(target string) bool {
	escaped, query, _ := strings.Cut(target, "?")
	escaped, _, _ = strings.Cut(escaped, "#")
	strict := unescapeIfValid(escaped)
	lax := pathParameters.ReplaceAllString(unescapeIfValid(strict), "")
	lax = path.Clean(strings.NewReplacer(`\`, "/", "\n", "").Replace(strings.ToLower(lax)))

	secretPaths := []string{"/metrics", "/admin/users"}
	fields := strings.FieldsFunc(query, func(char rune) bool { return char == '&' || char == ';' })
	return slices.Contains(secretPaths, strict) || slices.Contains(secretPaths, lax) || slices.Contains(fields, "debug=1")
}

func unescapeIfValid(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// In the URL Standard, two slashes start a host, and so does a scheme other than the page's own. A user's name may stand before it.
var hostInLocation = regexp.MustCompile(`(?i)^(?:(?:http:)?//|([a-z][a-z0-9+.-]*):)/*(?:[^/?#]*@)?([^/?#]*)`)

// leavesTheSite reads a Location as a browser on http://a.test does.
func leavesTheSite(location string) bool {
	// Go writes a line break in a header as a space.
	location = strings.NewReplacer("\n", " ", "\r", " ", "\t", "", `\`, "/").Replace(location)
	location = strings.TrimFunc(location, func(char rune) bool { return char <= ' ' })
	found := hostInLocation.FindStringSubmatch(location)
	if found == nil {
		return false
	}
	scheme, host := found[1], found[2]
	isRelative := scheme == "http"
	return !isRelative && host != "" && host != "a.test"
}
