package check_test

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
	request := cmp.Or(f.Method, http.MethodGet) + " " + f.Target + "\nHost: " + cmp.Or(f.Host, "a.test")
	for name, values := range f.Header {
		request += "\n" + name + ": " + values[0]
	}
	return request
}

func TestEveryWitnessOfCheckIsRealAndEveryFixWorks(t *testing.T) {
	php := testbed.Listen(t)
	go func() {
		_ = fcgi.Serve(php, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "script") }))
	}()
	eachCheckCase(t, func(t *testing.T, options, directives string) {
		c := testbed.New(t)
		config := strings.ReplaceAll(options+testbed.Site(findingMark.ReplaceAllString(directives, "")), "FASTCGI", php.Addr().String())
		findings := checkedLive(t, c, config).Findings
		if want := len(findingMark.FindAllString(directives, -1)); len(findings) != want {
			t.Fatalf("got %#v, want %d findings", findings, want)
		}
		c.WriteFile("index.php", "script")
		for _, f := range findings {
			writeFileOf(c, config, f)
			c.Load(config)
			if f.Target != "" && !showsFinding(t, c, f) {
				t.Errorf("a real Caddy does not bear out %#v", f)
			}
			if f.Fix != "" {
				verifyFix(t, c, config, f)
			} else if f.Level != check.Note && !slices.ContainsFunc(onlyAdvised, func(words string) bool { return strings.Contains(directives, words) }) {
				t.Errorf("there is nothing to paste for %#v", f)
			}
		}
	})
}

// onlyAdvised picks the cases whose fix takes a decision of the operator's.
var onlyAdvised = []string{"suffix_allowed", "back_door:/public/a", "back_door:/a ", "back_door:/dl/a", "/#/", "redir @m /new/", "/files/{file}", "route /v1/*", "back_door:/keys", "rewrite * {to}"}

// checkedLive also loads the config into a real Caddy.
func checkedLive(t *testing.T, c *testbed.Caddy, config string) checkOutput {
	c.Load(config)
	return checked(t, c.WriteFile("Caddyfile", c.Expand(config)))
}

func verifyFix(t *testing.T, c *testbed.Caddy, config string, f check.Finding) {
	fixed := applyFix(t, config, f)
	if slices.ContainsFunc(checkedLive(t, c, fixed).Findings, func(left check.Finding) bool { return left.Kind == f.Kind && left.Level == f.Level }) {
		t.Errorf("%#v is still found in\n%s", f, fixed)
	}
	if f.Target != "" && showsFinding(t, c, f) {
		t.Errorf("%#v still happens with\n%s", f, fixed)
	}
}

var (
	// namedFile is the script in a target, or else its path.
	namedFile   = regexp.MustCompile(`^[^?]*?\.php|^[^?]*[^/?]`)
	escapedName = regexp.MustCompile(`%\w+`)
	// backDoorFile is what the message of a back door says that its witness gets.
	backDoorFile = regexp.MustCompile(`takes to (\S+[^\s,])`)
)

// writeFileOf puts the file on the disk that the witness is for.
func writeFileOf(c *testbed.Caddy, config string, f check.Finding) {
	file := namedFile.FindString(f.Target)
	switch f.Kind {
	case check.RedirectLoop:
		file = f.Target + "/index.html"
	case check.BackDoor:
		file = backDoorFile.FindStringSubmatch(f.Message)[1]
		if strings.HasSuffix(file, "/") {
			file += "index.html"
		}
	case check.Unescaped:
		file = strings.TrimPrefix(f.Reaches, c.Expand("DIR"))
	case check.Leak:
		// Before PHP, a leak is for a script, or for a route that is no file.
		if strings.Contains(config, "php_fastcgi") && !strings.HasSuffix(file, ".php") {
			return
		}
	default:
	}
	// A name with no dot is a file only where nothing else may serve it.
	hasBackEnd := strings.Contains(config, "php_fastcgi") || strings.Contains(config, "reverse_proxy")
	isOnlyWay := file != "" && !hasBackEnd
	if strings.Contains(file, ".") || isOnlyWay {
		c.WriteFile(file, "file")
	}
}

// showsFinding reports whether the witness gets through, or for a loop whether it never gets an answer.
func showsFinding(t *testing.T, c *testbed.Caddy, f check.Finding) bool {
	request := requestOf(f)
	if f.Kind == check.BackDoor && f.Level == check.Note {
		request += "\n" + testbed.Login
	}
	response := c.Send(t, request)
	switch {
	case f.Kind == check.Unescaped && f.Level == check.Warning: // the name is refused, or arrives cut short
		return !strings.Contains(response.Body+response.Header.Get("Location"), escapedName.FindString(f.Target))
	case f.Kind == check.Unescaped && strings.Contains(f.Reaches, "other.example"):
		return response.Header.Get("Location") == f.Reaches
	}
	if f.Kind != check.RedirectLoop {
		isServed := response.Body != "" || response.Header.Get("Via") != ""
		return response.Status == http.StatusOK && isServed
	}
	for range 10 {
		f.Target = response.Header.Get("Location")
		if f.Target == "" {
			return false
		}
		response = c.Send(t, requestOf(f))
	}
	return true
}

var lineInAdvice = regexp.MustCompile(`Caddyfile:(\d+)`)

// applyFix does what the advice says, as an operator would. It takes a config with no indentation.
func applyFix(t *testing.T, config string, f check.Finding) string {
	f.Fix = strings.ReplaceAll(f.Fix, "[secret]", testbed.Hash())
	lines := strings.Split(config, "\n")
	var named []int
	for _, found := range lineInAdvice.FindAllStringSubmatch(f.Advice, -1) {
		line, _ := strconv.Atoi(found[1])
		named = append(named, line-1)
	}
	says := func(words string) bool { return strings.Contains(f.Advice, words) }
	if says("remove ") {
		clear(statementAt(lines, named[0]))
		named = named[1:]
	}
	switch {
	case says("add to the site"):
		lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, ":PORT {") })] += "\n" + f.Fix
	case says("global options"):
		lines[slices.Index(lines, "}")] = f.Fix + "\n}"
	case says("add to the top of the block"):
		lines[named[0]] += "\n" + f.Fix
	case says("write above"):
		lines[named[0]] = f.Fix + "\n" + lines[named[0]]
	case says("replace every `path`"):
		for i, line := range statementAt(lines, named[0]) {
			if strings.HasPrefix(line, "path ") {
				lines[named[0]+i] = ""
			}
		}
		lines[f.Line-1] = f.Fix
	case says("replace the block"), says(", and replace "):
		clear(statementAt(lines, named[0]))
		lines[named[0]] = f.Fix
	case says("replace "):
		lines[named[0]] = f.Fix
	default:
		t.Fatalf("the advice does not say where to paste: %#v", f)
	}
	return strings.Join(lines, "\n")
}

// statementAt returns a line, with those of the block that it opens.
func statementAt(lines []string, first int) []string {
	depth := 0
	for i, line := range lines[first:] {
		if strings.HasSuffix(line, "{") {
			depth++
		}
		if strings.TrimSpace(line) == "}" {
			depth--
		}
		if depth == 0 {
			return lines[first : first+i+1]
		}
	}
	return lines[first:]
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
