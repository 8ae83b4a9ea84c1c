package caddymodule_test

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/fcgi"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

func requestOf(f check.Finding) string {
	return cmp.Or(f.Method, http.MethodGet) + " " + f.Target + "\nHost: " + cmp.Or(f.Host, "a.test")
}

func TestEveryWitnessOfCheckIsRealAndEveryFixWorks(t *testing.T) {
	php := testbed.Listen(t)
	go func() {
		_ = fcgi.Serve(php, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "script") }))
	}()
	eachCheckCase(t, func(t *testing.T, options, directives string) {
		c := testbed.New(t)
		config := strings.ReplaceAll(options+testbed.Site(findingMark.ReplaceAllString(directives, "")), "FASTCGI", php.Addr().String())
		findingsOf := func(config string) []check.Finding {
			c.Load(config)
			return checked(t, c.WriteFile("Caddyfile", c.Expand(config))).Findings
		}
		findings := findingsOf(config)
		if want := len(findingMark.FindAllString(directives, -1)); len(findings) != want {
			t.Fatalf("got %#v, want %d findings", findings, want)
		}
		c.WriteFile("index.php", "script")
		for _, f := range findings {
			if f.Kind == check.RedirectLoop {
				c.WriteFile(f.Target+"/index.html", "index")
			} else if file := namedFile.FindString(f.Target); file != "" && f.Kind != check.Unseen {
				c.WriteFile(file, "file")
			}
			if c.Load(config); f.Target != "" && !showsFinding(t, c, f) {
				t.Errorf("a real Caddy does not bear out %#v", f)
			}
			if f.Fix == "" && f.Level == check.Note {
				continue
			}
			fixed := applyFix(t, config, f)
			if slices.ContainsFunc(findingsOf(fixed), func(left check.Finding) bool { return left.Kind == f.Kind && left.Level == f.Level }) {
				t.Errorf("%#v is still found in\n%s", f, fixed)
			}
			if f.Target != "" && showsFinding(t, c, f) {
				t.Errorf("%#v still happens with\n%s", f, fixed)
			}
		}
	})
}

// namedFile is the script in a target, or else its path.
var namedFile = regexp.MustCompile(`^[^?]*?\.php|^[^?]*[^/?]`)

// showsFinding reports whether the witness gets through, or for a loop whether it never gets an answer.
func showsFinding(t *testing.T, c *testbed.Caddy, f check.Finding) bool {
	response := c.Send(t, requestOf(f))
	if f.Kind != check.RedirectLoop {
		return response.Status == http.StatusOK && response.Body != ""
	}
	for range 10 {
		if f.Target = response.Header.Get("Location"); f.Target == "" {
			return false
		}
		response = c.Send(t, requestOf(f))
	}
	return true
}

var lineInAdvice = regexp.MustCompile(`Caddyfile:(\d+)`)

// applyFix does what the advice says, as an operator would.
func applyFix(t *testing.T, config string, f check.Finding) string {
	lines := strings.Split(config, "\n")
	own, named := f.Line-1, -1
	if found := lineInAdvice.FindStringSubmatch(f.Advice); found != nil {
		named, _ = strconv.Atoi(found[1])
		named--
	}
	switch says := func(words string) bool { return strings.Contains(f.Advice, words) }; {
	case says("add to the site"), says("name the paths"):
		lines[slices.Index(lines, ":PORT {")] += "\n" + f.Fix
	case says("replace the line"), says("allow the directory"):
		lines[own] = f.Fix
	case says("replace every `path`"):
		for i, line := range lines {
			if strings.HasPrefix(line, "path ") {
				lines[i] = ""
			}
		}
		lines[own] = f.Fix
	case says("replace the rule"):
		lines[own] = ""
		lines[named] = f.Fix + "\n" + lines[named]
	case says("move this"):
		first, _, _ := strings.Cut(f.Fix, "\n")
		start := slices.Index(lines, first)
		clear(lines[start : start+1+strings.Count(f.Fix, "\n")])
		lines[named] = f.Fix + "\n" + lines[named]
	case says("copy this"):
		lines[named] += "\n" + f.Fix
	case says("replace ") && named >= 0:
		lines[named] = f.Fix
	default:
		t.Fatalf("there is nothing to paste for %#v", f)
	}
	return strings.Join(lines, "\n")
}

func TestCheckAgainstARealCaddyOnGeneratedSites(t *testing.T) {
	c := testbed.New(t)
	met := map[check.Kind]int{}
	for seed := range *siteCount {
		stock := strings.ReplaceAll(testbed.NewGenerator(seed).Site(), testbed.Placeholder, "")
		guarded := strings.Replace(stock, ":PORT {\n", ":PORT {\nnormalize_url\n", 1)
		isForwarded := func(f check.Finding, headers string) bool {
			return wasForwarded(testbed.Serve(t, testbed.Running(t), requestOf(f)+headers))
		}
		// The login may be one that every path of the site has.
		const login = "\n" + testbed.Login

		c.Load(stock)
		var leaks []check.Finding
		for _, f := range checked(t, c.WriteFile("Caddyfile", c.Expand(stock))).Findings {
			if met[f.Kind]++; f.Target != "" && !isForwarded(f, login) {
				t.Errorf("seed %d: a real Caddy stops %#v\n%s", seed, f, stock)
			}
			if f.Kind == check.Leak && f.Level == check.Error {
				leaks = append(leaks, f)
			}
		}
		c.Load(guarded)
		for _, f := range leaks {
			if isForwarded(f, "") {
				t.Errorf("seed %d: the directive does not fix %#v\n%s", seed, f, stock)
			}
		}
		for _, f := range checked(t, c.WriteFile("Caddyfile", c.Expand(guarded))).Findings {
			if f.Kind == check.Leak && f.Level == check.Error {
				t.Errorf("seed %d: with the directive first, got %#v\n%s", seed, f, guarded)
			}
		}
	}
	if met[check.Leak] < 20 || met[check.DeadRule] < 5 {
		t.Errorf("too few findings to prove anything: %v", met)
	}
	t.Log(met)
}

func TestCheckListensOnNothingAndContactsNoOne(t *testing.T) {
	peer, own, dir := testbed.Listen(t), testbed.FreeAddr(t), t.TempDir()
	config := strings.NewReplacer("PEER", peer.Addr().String(), "OWN", own, "DIR", dir).Replace(testbed.Lines(
		" { admin OWN | acme_ca http://PEER/acme | log { output net PEER } } | " +
			"http://OWN { bind 127.0.0.1 | log { output file DIR/access.log } | forward_auth /staff/* PEER { uri /check } | " +
			"respond /admin/* 403 | php_fastcgi /blog/* PEER | reverse_proxy PEER { health_uri /up } }"))
	if out := checked(t, testbed.WriteFile(t, dir, "Caddyfile", config)); len(out.Rules) != 2 || len(out.Findings) != 3 {
		t.Fatalf("got %#v", out)
	}

	// Connections are accepted in order, so ours must be the first.
	ours, err := new(net.Dialer).DialContext(t.Context(), "tcp", peer.Addr().String())
	testbed.Must(t, err)
	first, err := peer.Accept()
	testbed.Must(t, err)
	if first.RemoteAddr().String() != ours.LocalAddr().String() {
		t.Error("the check has contacted a peer")
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", own)
	testbed.Must(t, err)
	testbed.Must(t, errors.Join(ours.Close(), first.Close(), listener.Close()))
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the check has written files: %v", files)
	}
}

// Caddy's main decides the status, so this needs a real binary.
