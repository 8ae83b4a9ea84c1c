package check_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/fcgi"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

// A liveSite is a generated one, in a real Caddy with real files and a real FastCGI server.
type liveSite struct {
	*testbed.Caddy
	t      *testing.T
	config string
}

// An answer is what a stranger gets.
type answer struct {
	// rule is the one that stopped the request, if any.
	rule string
	// server is an upstream, "disk" or "router", and is empty if nothing was served. path is what it got.
	server, path string
}

var ruleName = regexp.MustCompile(`rule\d+`)

func (s liveSite) ask(request string) answer {
	return answerOf(testbed.Serve(s.t, testbed.Running(s.t), request))
}

func answerOf(response testbed.Response) answer {
	switch {
	case response.Status != http.StatusOK:
		return answer{rule: ruleName.FindString(response.Body + response.Header.Get("WWW-Authenticate"))}
	case response.Header.Get("Seen") != "":
		return answer{server: response.Header.Get("Seen"), path: response.Body}
	case response.Header.Get("Script") == "/index.php":
		return answer{server: "router", path: response.Body}
	case response.Header.Get("Script") != "":
		return answer{server: "disk", path: response.Header.Get("Script")}
	case response.Body != "":
		return answer{server: "disk", path: response.Body}
	}
	return answer{}
}

var (
	pathParameter = regexp.MustCompile(`;[^/]*`)
	pathInfo      = regexp.MustCompile(`\.php/.*`)
)

// isTakenFor models back ends that have every habit: it reports whether one could serve protected for got.
func isTakenFor(got, protected answer) bool {
	if got.server != protected.server || got.server == "disk" {
		return got == protected
	}
	read := got.path
	for range 2 {
		read, _ = url.PathUnescape(read)
	}
	read = pathParameter.ReplaceAllString(strings.NewReplacer(`\`, "/", "\n", "").Replace(read), "")
	read = path.Clean(strings.ToLower(read))
	// PHP's routers know nothing of path parameters, backslashes or line feeds.
	if got.server == "router" {
		read = path.Clean(strings.ToLower(got.path))
	}
	wanted := path.Clean(protected.path)
	hasFormat := got.server != "router" && !strings.HasSuffix(protected.path, "/") && !strings.Contains(wanted, ".")
	if hasFormat && read == wanted+".json" {
		return true
	}
	return read == wanted || strings.Replace(read, "/index.php/", "/", 1) == wanted || pathInfo.ReplaceAllString(read, ".php") == wanted
}

// stoppedPaths returns the plain paths that each rule stops.
func (s liveSite) stoppedPaths() map[string][]string {
	stopped := map[string][]string{}
	// The guard would add the aliases of a rule's paths, which are not its own.
	s.Load(strings.Replace(s.config, "normalize_url\n", "\n", 1))
	for _, prefix := range generatedPrefixes {
		for _, plain := range generatedPaths {
			if rule := s.ask(prefix + plain).rule; rule != "" {
				stopped[rule] = append(stopped[rule], prefix+plain)
			}
		}
	}
	return stopped
}

// protectedBy returns what the paths of a rule get without it.
func (s liveSite) protectedBy(rule string, paths []string) (protected []answer) {
	s.Load(regexp.MustCompile(`(?m)^@`+rule+` .*`).ReplaceAllString(s.config, "@"+rule+" method TRACE"))
	for _, plain := range paths {
		got := s.ask(plain)
		// A rule for all other paths does not protect what the site lets in by a pattern, though a prefix or a missing slash may lead there.
		isLetIn := strings.HasPrefix(got.path, "/doc") || strings.Contains(s.config, " "+plain+"/* {")
		isExempt := isLetIn && strings.Contains(s.config, "@"+rule+" not path /doc/*")
		// check takes a denial of a name with a dot to be for a file, and says so.
		isMissingFile := got.server == "router" && path.Ext(plain) != "" && !strings.Contains(s.config, "basic_auth @"+rule)
		if got.server != "" && !isExempt && !isMissingFile {
			protected = append(protected, got)
		}
	}
	return protected
}

// tryToPass sends every URL that the test can make, and returns their number.
func (s liveSite) tryToPass(protected map[string][]answer) int {
	s.Load(s.config)
	urls := map[string]bool{}
	for _, plain := range generatedPaths {
		for _, u := range generatedURLs(plain) {
			if _, err := url.ParseRequestURI(u); err == nil && len(protected) > 0 {
				urls[u] = true
			}
		}
	}
	for _, u := range slices.Sorted(maps.Keys(urls)) {
		got := s.ask(u)
		for rule, answers := range protected {
			if i := slices.IndexFunc(answers, func(a answer) bool { return got.server != "" && isTakenFor(got, a) }); i >= 0 {
				s.t.Fatalf("%s is said to hold, but %s gets %+v for %+v\n%s", rule, u, got, answers[i], s.config)
			}
		}
	}
	return len(urls)
}

var fileOfWitness = regexp.MustCompile(`^(?:/api|/v1)*([^;%]*?\.(?:php|key|txt|html))`)

// verifyWitness uses the disk that check assumes: it has the site's index, and the file in question.
func (s liveSite) verifyWitness(f check.Finding) {
	root := s.t.TempDir()
	testbed.WriteFile(s.t, root, "index.php", "index")
	file := ""
	if found := backDoorFile.FindStringSubmatch(f.Message); found != nil {
		file = found[1]
	} else if found := fileOfWitness.FindStringSubmatch(f.Target); found != nil && f.Kind != check.Leak {
		file = found[1]
	}
	if path.Ext(file) != "" {
		testbed.WriteFile(s.t, root, file, file)
	}
	s.Load(strings.Replace(s.config, "DIR/site", root, 1))
	// The way may lead through another login, which a user of the site would pass.
	request := requestOf(f)
	if by := s.ask(request).rule; by != "" && by != s.ruleAt(f.Line) {
		request += "\n" + testbed.Login
	}
	// A file server that answers 404 has looked for the file.
	if response := testbed.Serve(s.t, testbed.Running(s.t), request); response.Status != http.StatusOK && response.Status != http.StatusNotFound {
		s.t.Errorf("a real Caddy answers %s to %#v\n%s", response, f, s.config)
	}
}

// ruleAt returns the name of the rule on a line of the config.
func (s liveSite) ruleAt(line int) string {
	return ruleName.FindString(strings.Split(s.config, "\n")[line-1])
}

func (s liveSite) verifyFix(f check.Finding, before checkOutput, stopped map[string][]string) {
	fixed := applyFix(s.t, s.config, f)
	isAlike := func(other check.Finding) bool { return other.Kind == f.Kind && other.Level == f.Level }
	after := checkedLive(s.t, s.Caddy, fixed)
	if count(after.Findings, isAlike) >= count(before.Findings, isAlike) || len(after.Rules) < len(before.Rules) {
		s.t.Errorf("%#v is not ended by\n%s", f, fixed)
	}
	if f.Kind != check.NeverMatches && s.ask(requestOf(f)).server != "" {
		s.t.Errorf("%#v still gets through\n%s", f, fixed)
	}
	own := s.ruleAt(f.Line)
	for rule, paths := range stopped {
		// That fix gives a rule the paths that it was meant for, in the place of others.
		if rule == own && strings.Contains(f.Message, "has been rewritten") {
			continue
		}
		for _, plain := range paths {
			if s.ask(plain).server != "" {
				s.t.Errorf("the fix of %#v opens %s\n%s", f, plain, fixed)
			}
		}
	}
}

func count[T any](items []T, isWanted func(T) bool) (n int) {
	for _, item := range items {
		if isWanted(item) {
			n++
		}
	}
	return n
}

// verify adds to met what it has seen.
func (s liveSite) verify(met map[string]int) {
	out := checkedLive(s.t, s.Caddy, s.config)
	stopped := s.stoppedPaths()
	protected := map[string][]answer{}
	for _, rule := range out.Rules {
		met[string(rule.Status)]++
		name := s.ruleAt(rule.Line)
		if rule.Status == check.Holds {
			protected[name] = s.protectedBy(name, stopped[name])
		}
	}
	met["requests"] += s.tryToPass(protected)
	for _, f := range out.Findings {
		met[string(f.Kind)]++
		if f.Target != "" && f.Kind != check.NeverMatches {
			s.verifyWitness(f)
		}
		if f.Fix != "" {
			met["fixes"]++
			s.verifyFix(f, out, stopped)
		}
	}
}

func TestCheckAgainstARealCaddyOnGeneratedSites(t *testing.T) {
	php := testbed.Listen(t)
	go func() {
		_ = fcgi.Serve(php, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, script, _ := strings.Cut(fcgi.ProcessEnv(r)["SCRIPT_FILENAME"], "/site")
			w.Header().Set("Script", script)
			_, _ = io.WriteString(w, r.URL.EscapedPath())
		}))
	}()
	met := map[string]int{}
	for seed := range *testbed.SiteCount / 3 { // each of these is loaded many times
		t.Run("", func(t *testing.T) {
			s := liveSite{testbed.New(t), t, strings.ReplaceAll(newRuleGenerator(seed).site(), "FASTCGI", php.Addr().String())}
			for _, file := range generatedFiles {
				s.WriteFile("site"+file, file)
			}
			s.verify(met)
		})
	}
	for _, what := range []string{"holds", "fixes", "leak", "back_door", "dead_rule", "never_matches", "shallow_glob", "too_narrow"} {
		if met[what] < 2 {
			t.Errorf("too few of %s to prove anything", what)
		}
	}
	t.Log(met)
}
