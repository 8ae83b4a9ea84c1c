package caddymodule_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var escapedLetterDigitOrDots = regexp.MustCompile(`(?i)%(3[0-9]|[46][1-9a-f]|[57][0-9a])|/(\.|%2e){1,2}(/|$|\?)`)

func TestAForgedSignatureGainsOnlyHarmlessSpelling(t *testing.T) {
	c, kept := testbed.New(t), 0
	harmless := strings.NewReplacer("%2F", "%2f", "%5C", "%5c", "%3B", "%3b", "%0A", "%0a", "/x", "/%7e[]", "debug=1", "debug=1&f[]={|^}")
	for seed := range *testbed.SiteCount {
		g := testbed.NewGenerator(seed)
		site := strings.ReplaceAll(g.Site(), testbed.Placeholder, "") + "\n"
		site = strings.Replace(site, ":PORT {\n", ":PORT {\nnormalize_url\n", 1)
		c.Load(site)
		for _, request := range generatedRequests(g) {
			request = harmless.Replace(request)
			plain, forged := testbed.Serve(t, testbed.Running(t), request), testbed.Serve(t, testbed.Running(t), request+"\nSignature: forged")
			if plain.Status != forged.Status || plain.Rule() != forged.Rule() || wasForwarded(forged) && escapedLetterDigitOrDots.MatchString(forged.Body) {
				t.Fatalf("seed %d\n%s\n%q\ngot %v\nand with a signature %v", seed, site, request, plain, forged)
			}
			if wasForwarded(forged) && forged.Body != plain.Body {
				kept++
			}
		}
	}
	if kept < 100 {
		t.Errorf("only %d requests kept their spelling, which proves little", kept)
	}
}

func TestWhatCountsAsSigned(t *testing.T) {
	c := testbed.Start(t, testbed.Directive("mode redirect")+proxy)
	for header, isSigned := range map[string]bool{
		"Authorization: Digest a": true, "Authorization: AWS4-HMAC-SHA256 a": true, "X-Hub-SIGNATURE-256: a": true, "Xsignature: a": true,
		"Authorization: basic a": false, "Authorization: BEARER a": false, "Authorization: ": false, "Cookie: signature=a": false,
	} {
		c.Expect(t, wants{"/%7e\n" + header: map[bool]string{true: "/%7e", false: "308 /~"}[isSigned]})
	}
	c.Expect(t, wants{"/%7e?oauth_Signature=a": "/%7e?oauth_Signature=a", "/%7e?a=signature": "308 /~?a=signature", "/|?signature": "308 /%7C?signature"})
}

func TestNoLoopWithABackEndThatInsistsOnItsSpelling(t *testing.T) {
	c := testbed.New(t)
	peers := c.NewPeers()
	c.Load(peers.Caddyfile("normalize_url | header +Once yes | request_header +Role a | header >Roles {header.Role} | encode gzip | " +
		"reverse_proxy LOWER { flush_interval -1 }" + testbed.AccessLog))
	got := c.Send(t, "/caf%c3%a9?a=%2f")
	if got.String() != "/caf%c3%a9?a=%2f" || len(got.Header["Once"]) != 1 || got.Header.Get("Roles") != "a" || got.Header["Location"] != nil {
		t.Errorf("got %q with %v", got, got.Header)
	}
	c.LogLines("access.log", 1)
	c.Expect(t, wants{"HEAD /caf%c3%a9": "", "POST /caf%c3%a9": "301 /caf%c3%a9", "/%61%c3%a9": "301 /a%c3%a9"})
	if lines := c.LogLines("access.log", 4); len(lines) != 4 || gjson.Get(lines[0], "status").Int() != http.StatusOK {
		t.Errorf("logged %q", lines)
	}

	// The client stays at the canonical URL, and the back end gets the one that it wants.
	c.Load(peers.Caddyfile("normalize_url { mode redirect } | reverse_proxy LOWER"))
	c.Expect(t, wants{"/caf%c3%a9": "308 /caf%C3%A9", "/caf%C3%A9": "/caf%c3%a9"})
}

func TestALoopThatAnOptionCausesIsLoggedOnce(t *testing.T) {
	c := testbed.New(t)
	c.WriteFile("docs/index.html", "")
	for mode, target := range (wants{"rewrite": "/docs/", "redirect": "/docs"}) {
		c.Load("{\nlog {\ninclude http.handlers.normalize_url\noutput file DIR/" + mode + ".log\n}\n}\n" +
			testbed.Site(testbed.Directive("trailing_slash remove, mode "+mode)+"root DIR\nredir /old /new/\nfile_server"))
		c.Expect(t, wants{"/old": "302 /new/"})
		for range 3 {
			c.Expect(t, wants{target: "308 /docs/"})
		}
		if lines := c.LogLines(mode+".log", 1); len(lines) != 1 || gjson.Get(lines[0], "[level,option]").Raw != `["error","trailing_slash"]` {
			t.Errorf("mode %s logged %q", mode, lines)
		}
	}
}

func TestAnInternalRequestIsRewrittenInEveryMode(t *testing.T) {
	c := testbed.New(t)
	for _, mode := range []string{"redirect", "reject"} {
		c.Load(testbed.Site(testbed.Directive("mode "+mode) + "templates /page\nheader Content-Type text/plain\n" +
			"respond /page `{{httpInclude \"/list?tags[]=a\"}}`" + proxy))
		c.Expect(t, wants{"/page": "/list?tags%5B%5D=a"})
	}
}

func TestPreserveSeesWhatTheSiteDefines(t *testing.T) {
	c := testbed.New(t)
	c.WriteFile("~kept", "")
	for _, site := range []string{
		"map {path} {keep} { ~kept yes } | @m vars {keep} yes",
		"map {path} {keep} { ~kept yes } | @m `{keep} == 'yes'`",
		"vars /~kept keep yes | @m vars keep yes",
		"root DIR | @m file",
		"handle /~* { root DIR } | @m file",
	} {
		c.Load(testbed.Site(testbed.Lines(site+" | normalize_url { preserve @m }") + proxy))
		c.Expect(t, wants{"/%7ekept": "/%7ekept", "/%7eother": "/~other"})
	}
}

func TestNamesFromTheEnvironment(t *testing.T) {
	t.Setenv("TRACKERS", "utm_* fbclid")
	testbed.Start(t, testbed.Directive(`query.drop {env.TRACKERS} \{a\}`)+proxy).Expect(t, wants{"/?utm_a&b&fbclid&{a}": "/?b"})
}

func TestNamesThatOnlyLookAmbiguous(t *testing.T) {
	c := testbed.New(t)
	c.WriteFile("Smith; John.pdf", "file")
	c.WriteFile("remote.php", "")
	c.WriteFile("index.php", "")
	c.Load(testbed.Site(testbed.Lines("normalize_url | root DIR | @pdf path *.pdf | respond /private/* 403 | handle @pdf { file_server } | handle { respond other }")))
	c.Expect(t, wants{"/Smith%3B%20John.pdf": "file"})
	c.Load(testbed.Site("normalize_url\nroot DIR\nphp_fastcgi " + startFastCGI(t)))
	for _, target := range []string{"/remote.php/dav/a%3Bb.php", "/remote.php/dav/a.php%3B1", "/remote.php/dav/a%5Cb%2520c", "/dav/a.php;1"} {
		c.Expect(t, wants{"PROPFIND " + target: target})
	}
}
