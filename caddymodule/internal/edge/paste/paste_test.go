package paste_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
)

// text takes what stands between « and » for decoded.
func text(marked string) (t paste.Text) {
	for part := range strings.SplitSeq(marked, "»") {
		meant, decoded, hasDecoded := strings.Cut(part, "«")
		t += paste.Of(meant, paste.Meant)
		if hasDecoded {
			t += paste.Of(decoded, paste.Decoded)
		}
	}
	return t
}

func TestIsReparsed(t *testing.T) {
	for marked, want := range map[string]bool{
		"/«a?»": true, "/«a#»": true, "/«%41»": true, "/«%»«41»": true, "/«%4»1": true, "/«\x00»«?»": true,
		"/i?t=«a&b»": true, "/i?t=«a#»": true, "/i?t=«%41»": true, "/i?t=«a;b=1»": true,
		"/«100%/a b&c;d=e»": false, "/%41«a»": false, "/i?t=«why?»": false, "/i?t=«a;b»&c=d": false, "/a#«?»": false, "/\x00«a»?": false,
	} {
		if got := text(marked).IsReparsed(); got != want {
			t.Errorf("%q: got %v", marked, got)
		}
	}
}

func TestLeavesSite(t *testing.T) {
	for marked, want := range map[string]bool{
		"/«/b.test»": true, `/«\b.test»`: true, "/«\t/b.test»": true, "« //b.test»": true, "«https:b.test»": true, "«javascript:a»": true,
		"/«»/«b.test»": true, "«http»://a.test": true, "https://a.test«@b.test»": true, "https://a.test«.b.test/»": true,
		"https://a.test:«1@b.test»": true, "https://«b.test#».a.test/": true, `https://«b.test\».a.test/`: true, "https://a.test«»«x»": true,
		"https://a.test«:81»": true, "https://a.test«\r/»": true, "/«\n/b.test»": true,

		"/«a//b»": false, "«/a:b»": false, "/«https://b.test»": false, "https://a.test«/@b.test»": false, "https://a.test«»": false,
		"https://a.test:«8443»/": false, "https://«ann».a.test/": false, "https://app-«ann».a.test«/x»": false, "https://«b.test/x»": false,
		"//cdn.test/«a»": false, "https://a.test«?b»": false, "mailto:«a@b.test»": false,
	} {
		if got := text(marked).LeavesSite(); got != want {
			t.Errorf("%q: got %v", marked, got)
		}
	}
}

func TestTheUsualStepsCostAnOrdinaryRequestNothing(t *testing.T) {
	for uri, want := range map[string]paste.Risk{
		"/app{http.request.uri}": paste.Never, "{http.matchers.file.relative}": paste.Never, "/i?t={http.regexp.1}": paste.Never,
		"{http.request.uri.path}.html": paste.Never, "/{http.regexp.1}": paste.IfOdd, "{to}": paste.IfOdd, "/{http.request.uri.path.file}": paste.IfOdd,
	} {
		if got := paste.RiskOfRewrite(uri); got != want {
			t.Errorf("rewrite %s: got %d, want %d", uri, got, want)
		}
	}
	for location, want := range map[string]paste.Risk{
		"/new/{http.regexp.1}": paste.Never, "./{http.request.uri.path.file}/": paste.Never, "https://a.test/{http.regexp.1}": paste.Never, "{http.request.header.Referer}": paste.Never,
		"https://{http.request.host}{http.request.uri}": paste.IfOdd, "{http.request.orig_uri.path}/": paste.IfOdd,
		"/{http.regexp.1}": paste.Always, "{http.request.uri.path}/{http.request.uri.query}": paste.Always, "/{http.request.uri.query.lang}{http.request.uri}": paste.Always, "https://a.test{http.regexp.1}": paste.Always,
	} {
		if got := paste.RiskOfRedirect(location); got != want {
			t.Errorf("redir %s: got %d, want %d", location, got, want)
		}
	}
}
