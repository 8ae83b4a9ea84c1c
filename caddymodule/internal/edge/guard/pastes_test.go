package guard_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const (
	reparsed = "400 reparsed"
	belowApp = "@m path_regexp m ^/app/(.*)$ | "
)

func TestPastedTextIsTracedToItsOrigin(t *testing.T) {
	const ours = "normalize_url | "
	const proxy = " | reverse_proxy UP"
	expectOfSites(t, map[string]wants{
		// The operator's own ? in a var stays syntax, and the text beside it data.
		ours + belowApp + "vars @m to /index?title={re.m.1} | rewrite @m {vars.to}" + proxy: {
			"/app/why%3F": "/index?title=why?", "/app/Steins;Gate": "/index?title=Steins;Gate", "/app/a&b": reparsed, "/app/a;b=1": reparsed, "/app/%2541": reparsed,
		},
		ours + "route { vars a {path} | uri strip_prefix /app | vars b /x{vars.a} | rewrite * {vars.b} }" + proxy:              {"/app/a%23": reparsed, "/app/a;b": "/x/app/a;b"},
		ours + "route { vars a {file} | vars a /x/{vars.a} | rewrite * {vars.a} }" + proxy:                                     {"/a%23": reparsed, "/a;b": "/x/a;b"},
		ours + "route { vars to /i?a=1 | vars to {vars.to}&b=2 | rewrite * {vars.to} }" + proxy:                                {"/x;y%3F": "/i?a=1&b=2"},
		ours + "map {uri} {to} { ~^/app/(.*)$ /${1} } | rewrite * {to}" + proxy:                                                {"/app/a%23?b=%26": "/a%23?b=%26"},
		ours + "map {host} {to} { a.test /a/{file} | default /b?c } | rewrite * {to}" + proxy:                                  {"/x%3F\nHost: a.test": reparsed, "/x%3F": "/b?c"},
		ours + "@m header_regexp m To (.*) | rewrite @m {re.1}" + proxy:                                                        {"/a%3F\nTo: /a?b": "/a?b"},
		ours + "@m url_pattern /app/:rest* | rewrite @m /{http.url_pattern.pathname.rest}" + proxy:                             {"/app/a%23%2541": "/a%23%2541"},
		ours + "route { @m { path_regexp ^/app/(.*)$ | not path_regexp ^/app/ } | vars @m a b | rewrite * /x/{file} }" + proxy: {"/app/a%3F": reparsed},
		ours + belowApp + "forward_auth @m AUTH { uri /check/{re.m.1} }" + proxy:                                               {"/app/a%3F": reparsed, "/app/a": "/app/a"},
		ours + "rewrite * /{query.p}/{file}" + proxy:                                                                           {"/a%3F?p=%00": reparsed},

		ours + "@m vars_regexp {uri} ^/go\\?to=(.*)$ | redir @m {re.1}": {"/go?to=//other.example": "302 //other.example"},
		ours + "redir * {path}/": {"/%2Fother.example": reparsed, "/%5Cother.example": reparsed, "/a%2F": "302 /a//"},
		ours + "route { rewrite * {file} | redir * https://a.test{uri} }": {"/.other.example": reparsed},
	})
}

func TestWhereverTheDirectiveStandsPastedTextIsJudged(t *testing.T) {
	const rewrite = "rewrite @m /{re.m.1} | "
	expectOfSites(t, map[string]wants{
		belowApp + rewrite + "handle { normalize_url | reverse_proxy UP }":                               {"/app/a%3F": reparsed, "/app/a%20b": "/a%20b"},
		belowApp + rewrite + "handle /x { normalize_url } | reverse_proxy UP":                            {"/app/a%3Fb": "/a?b"},
		"normalize_url { guard off } | " + belowApp + rewrite + "reverse_proxy UP":                       {"/app/a%3Fb": "/a?b"},
		"@m path_regexp ^/pub(.*)$ | rewrite @m /static/{re.1} | handle { normalize_url | file_server }": {"/pub../a": "400 hidden_dot_segment"},
		"normalize_url | uri path_regexp ^/pub /static/ | file_server":                                   {"/pub../a": "400 hidden_dot_segment", "/pub..;/a": "404"},
	})

	c := testbed.New(t)
	c.LoadJSON(testbed.ServerJSON(`"routes": [{"handle": [OURS, {"handler": "vars", "to": "/{http.request.uri.path.file}"}, {"handler": "rewrite", "uri": "{http.vars.to}"}, PROXY]}]`))
	c.Expect(t, wants{"/a/b%3F": reparsed, "/a/b;c": "/b;c"})
	c.LoadJSON(testbed.ServerJSON(`"routes": [{"handle": [OURS, {"handler": "rewrite", "path_regexp": [{"find": "^/old/", "replace": "/"}]},
		{"handler": "static_response", "status_code": 302, "headers": {"Location": ["{http.request.uri}"]}}]}]`))
	c.Expect(t, wants{"/old//other.example": reparsed, "/old/a": "302 /a"})
}

func TestNoPathSteersTheRedirectOfAFileServer(t *testing.T) {
	c := testbed.New(t)
	c.WriteFile("index.html", "app")
	c.Load(testbed.Site(testbed.Lines("normalize_url | root DIR | try_files {path} /index.html | file_server")))
	c.Expect(t, wants{
		"/%5Cother.example/index.html/": reparsed, "/.%2F%09/other.example/index.html/": reparsed,
		"/%5Cpage": "app", "/a%5Cb/index.html/": `308 /a\b/index.html`,
	})
}

func TestReparsedIsReportedAndCounted(t *testing.T) {
	c := testbed.New(t)
	for mode, want := range map[string]struct{ answer, logged string }{
		"rewrite": {reparsed, `{"action":"refused",`},
		"report":  {"/a?key=1", `{"action":"reported","would":"refused",`},
	} {
		c.Load(testbed.Site(testbed.Lines("normalize_url { mode " + mode + " } | " + belowApp + "rewrite @m /{re.m.1}?key=1 | reverse_proxy UPSTREAM | log { output file DIR/" + mode + ".log }")))
		c.Expect(t, wants{"/app/a%3F": want.answer})
		logged := gjson.Get(c.LogLines(mode+".log", 1)[0], "normalize_url").Raw
		if logged != want.logged+`"matcher":"rewrite /{http.regexp.m.1}","reading":"reparsed","rules":["reparsed"]}` || c.Counters("rules")["reparsed"] != 1 {
			t.Errorf("mode %s logged %s, and counted %v", mode, logged, c.Counters("rules"))
		}
	}
}
