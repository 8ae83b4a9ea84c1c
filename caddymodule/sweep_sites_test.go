package caddymodule_test

// A sweptSite has one of Caddy's own ways to change or use a path.
type sweptSite struct {
	// rule stands before steps. Without one, the steps alone are to keep clients from a secret, or on the site.
	// Both are in the form of testbed.Lines. APP is an upstream, and PHP the address of a FastCGI responder.
	rule, steps string
	// stopped is the target that is varied. Without the rule, it gets a secret. open is one that the site serves.
	stopped, open string
}

const (
	belowApp = `@m path_regexp m ^/app/(.*)$ | `
	belowOld = `@m path_regexp m ^/old/(.*)$ | `

	noMetrics    = "respond /metrics 403"
	noAppMetrics = "@metrics path /app/metrics /metrics | respond @metrics 403"
	noDumps      = "@dump path *.sql | respond @dump 403"
	noScripts    = `@upload path_regexp /uploads/.*\.php$ | respond @upload 403`
	noDebugging  = "@debug query debug=1 | respond @debug 403"
)

var sweptSites = []sweptSite{
	// The path as it is.
	{noMetrics, "APP", "/metrics", "/page"},
	{"basic_auth /admin/* { u HASH }", "APP", "/admin/users", "/page"},
	{noDumps, "file_server", "/dump.sql", "/page.txt"},
	{"respond /private/* 403", "file_server browse", "/private/key.txt", "/page.txt"},
	{noScripts, "php_fastcgi PHP", "/uploads/a.php", "/page.php"},

	// A prefix or a suffix is added or stripped.
	{noAppMetrics, "handle_path /app/* { APP }", "/app/metrics", "/app/page"},
	{noDumps, "handle_path /app/* { file_server }", "/app/dump.sql", "/app/page.txt"},
	{noScripts, "uri strip_prefix /app | php_fastcgi PHP", "/app/uploads/a.php", "/app/page.php"},
	{"respond /metrics* 403", "uri strip_suffix .htm | APP", "/metrics.htm", "/page.htm"},
	{noAppMetrics, "uri replace /app/ / 1 | APP", "/app/metrics", "/app/page"},
	{noAppMetrics, "uri path_regexp ^/app/(.*)$ /$1 | APP", "/app/metrics", "/app/page"},
	{noDumps, "uri path_regexp ^/app/ / | file_server", "/app/dump.sql", "/app/page.txt"},
	{"respond /users 403", "rewrite * /admin{uri} | APP", "/users", "/page"},
	{"respond /users 403", "rewrite * /admin{path} | APP", "/users", "/page"},
	{"respond /users 403", "APP { rewrite /admin{uri} }", "/users", "/page"},
	{"respond /key.txt 403", "rewrite * /private{path} | file_server", "/key.txt", "/page.txt"},
	{noAppMetrics, `@m vars_regexp m {uri} ^/app/(.*)$ | rewrite @m /{re.m.1} | APP`, "/app/metrics", "/app/page"},

	// The disk decides.
	{noDumps, "try_files {path} {path}.html | file_server", "/dump.sql", "/seo/post"},
	{noDumps, "@f file {path} | rewrite @f {file_match.relative} | file_server", "/dump.sql", "/page.txt"},
	{noDumps, belowApp + "handle @m { try_files /{re.m.1} | file_server }", "/app/dump.sql", "/app/page.txt"},
	{noScripts, "php_fastcgi PHP { try_files {path} /page.php }", "/uploads/a.php", "/anything"},
	{"respond /private* 403", "root DIR/{path.0} | rewrite * /key.txt | file_server", "/private/key.txt", "/seo/key.txt"},

	// A capture is pasted.
	{noAppMetrics, belowApp + "rewrite @m /{re.m.1} | APP", "/app/metrics", "/app/page"},
	{"basic_auth /app/metrics { u HASH }", belowApp + "handle @m { rewrite * /{re.m.1} | APP }", "/app/metrics", "/app/page"},
	{"respond /app/admin/* 403", belowApp + "handle @m { rewrite * /{re.m.1}?{query} | APP }", "/app/admin/users", "/app/page"},
	{noDumps, belowApp + "rewrite @m /{re.m.1} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noScripts, belowApp + "rewrite @m /{re.m.1} | php_fastcgi PHP", "/app/uploads/a.php", "/app/page.php"},
	{noAppMetrics, belowApp + "APP @m { rewrite /{re.m.1} }", "/app/metrics", "/app/page"},
	{noAppMetrics, "@m expression path_regexp('m', '^/app/(.*)$') | rewrite @m /{re.m.1} | APP", "/app/metrics", "/app/page"},
	{noAppMetrics, "@m url_pattern /app/:rest* | rewrite @m /{http.url_pattern.pathname.rest} | APP", "/app/metrics", "/app/page"},
	{noAppMetrics, "@m vars_regexp m {path} ^/app/(.*)$ | rewrite @m /{re.m.1} | APP", "/app/metrics", "/app/page"},
	{"respond /v1/metrics 403", "@m path_regexp m ^/(.*)v1/(.*)$ | rewrite @m /{re.m.1}{re.m.2} | APP", "/v1/metrics", "/v1/page"},
	{"", `@m path_regexp m ^/posts/(.*)$ | rewrite @m /seo/{re.m.1}.html | file_server`, "/posts/site.key", "/posts/post"},
	{"", `@m path_regexp m ^/pub(/.*/icon)$ | handle @m { rewrite * {re.m.1} | APP }`, "/pub/metrics/icon", "/pub/page/icon"},
	{"", `@m path_regexp m ^/pub(.*)$ | handle @m { rewrite * /seo/{re.m.1} | file_server }`, "/pub./dump.sql", "/pub/post.html"},
	{noAppMetrics, "@m path_regexp ^/app/(.*)$ | rewrite @m /{re.1} | APP", "/app/metrics", "/app/page"},
	{noAppMetrics, "@m path_regexp m ^/app/(?P<rest>.*)$ | rewrite @m /{re.m.rest} | APP", "/app/metrics", "/app/page"},
	{noDumps, belowApp + "rewrite @m {re.m.0} | uri strip_prefix /app | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "uri path_regexp ^/ /app/ | " + belowApp + "rewrite @m /{re.m.1} | file_server", "/dump.sql", "/page.txt"},
	{noDumps, "@f file { try_files {path} | split_path .php } | rewrite @f {file_match.remainder} | file_server", "/page.php/dump.sql", "/page.php/page.txt"},

	// A part of the path is pasted.
	{noAppMetrics, "rewrite /app/* /{path.1} | APP", "/app/metrics", "/app/page"},
	{noDumps, "rewrite * /{file} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "rewrite * /{file.base}{file.ext} | file_server", "/app/dump.sql", "/app/page.txt"},
	{"respond /metrics/* 403", "rewrite * {dir} | APP", "/metrics/index", "/page/index"},
	{"respond /users 403", "rewrite * /admin{orig_path} | APP", "/users", "/page"},
	{noDumps, "rewrite * /{orig_file} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "rewrite * /{http.request.orig_uri.path.1} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "rewrite * {%path} | file_server", "/dump.sql", "/page.txt"},
	{noDumps, "rewrite * {orig_uri} | file_server", "/dump.sql", "/page.txt"},

	// The text takes a longer way.
	{noDumps, "map {host} {to} { default {path} } | rewrite * {to} | file_server", "/dump.sql", "/page.txt"},
	{noDumps, "vars from {path} | map {vars.from} {to} { ~^/app/(.*)$ /${1} } | rewrite * {to} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "map {path} {to} { ~^/app/(.*)$ /${1} } | vars again {to} | rewrite * {vars.again} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, "vars from {path} | @m vars_regexp m from ^/app/(.*)$ | rewrite @m /{re.m.1} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noDumps, belowApp + "@again vars_regexp n {re.m.1} (.+) | vars @m seen 1 | rewrite @again /{re.n.1} | file_server", "/app/dump.sql", "/app/page.txt"},
	{noAppMetrics, belowApp + "vars @m rest {re.m.1} | rewrite * /{vars.rest} | APP", "/app/metrics", "/app/page"},
	{noDumps, "vars to {path} | rewrite * {vars.to} | file_server", "/dump.sql", "/page.txt"},
	{noAppMetrics, "map {path} {to} { ~^/app/(.*)$ /${1} } | rewrite * {to} | APP", "/app/metrics", "/app/page"},
	{noAppMetrics, belowApp + "invoke @m pasting", "/app/metrics", "/app/page"},
	{noAppMetrics, "error /app/* 404", "/app/metrics", "/app/page"},
	{noDumps, belowApp + "APP @m { handle_response { rewrite * /{re.m.1} | file_server } }", "/app/dump.sql", "/app/page.txt"},
	{noDumps, belowApp + "intercept @m { handle_response { rewrite * /{re.m.1} | file_server } } | respond ok", "/app/dump.sql", "/app/page.txt"},

	// The path becomes a query.
	{noDebugging, belowApp + "rewrite @m /{re.m.1} | APP", "/app/page/debug=1", "/app/page"},
	{noDebugging, belowApp + "rewrite @m /index?title={re.m.1} | APP", "/app/page/debug=1", "/app/page"},
	{noDebugging, "map {path} {to} { ~^/app/(.*)$ /index?title=${1} } | rewrite * {to} | APP", "/app/page/debug=1", "/app/page"},
	{noDebugging, "uri query title {path} | APP", "/app/page/debug=1", "/app/page"},

	// The path becomes a Location.
	{"", belowOld + "redir @m /{re.m.1}", "/old/other.example/", "/old/page"},
	{"", `@m path_regexp m ^/(.*)/$ | redir @m /{re.m.1}`, "/other.example/", "/page/"},
	{"", belowOld + "redir @m {re.m.1}", "/old/https/other.example/", "/old/page"},
	{"", `@m path_regexp m ^/old(.*)$ | redir @m http://a.test{re.m.1}`, "/old/other.example/", "/old/page"},
	{"", "redir * {path}/", "/other.example", "/page"},
	{"", "redir * {uri}/", "/other.example", "/page"},
	{"", "redir * /{file}", "/old/other.example", "/old/page"},
	{"", "handle_path /old/* { redir * {path} }", "/old/other.example/", "/old/page"},
	{"", "uri path_regexp ^/old/ / | redir * {uri}", "/old/other.example/", "/old/page"},
	{"", "map {path} {to} { ~^/old/(.*)$ /${1} } | redir * {to}", "/old/other.example/", "/old/page"},
	{"", "redir * {dir}", "/other.example/page", "/old/page"},
	{"", "handle_path /old/* { redir * http://{host}{uri} }", "/old/other.example/", "/old/page"},
	{"", `@m path_regexp m ^/old(.*)$ | redir @m //{host}{re.m.1}`, "/old/other.example/", "/old/page"},
	{"", "@m url_pattern /old/* | redir @m /{http.url_pattern.pathname.0}", "/old/other.example/", "/old/page"},
	{"", "@m vars_regexp m {uri} ^/old/(.*)$ | redir @m /{re.m.1}", "/old/other.example/", "/old/page"},
	{"", belowOld + "vars @m to /{re.m.1} | redir * {vars.to}", "/old/other.example/", "/old/page"},
	{"", belowOld + "APP @m { handle_response { redir * /{re.m.1} } }", "/old/other.example/", "/old/page"},
	{"", "rewrite * /seo | file_server browse", "/other.example/seo", "/seo"},
	{"", "try_files {path} /page.txt | file_server", "/other.example/page.txt/", "/anything"},
	{"", "rewrite * /blog | php_fastcgi PHP", "/other.example/blog", "/blog"},
	{"", "file_server browse", "/other.example/../seo", "/seo"},
	{"", "php_fastcgi PHP", "/other.example/../blog", "/blog"},
}

// sweptLimits are the ways that the guard is known not to follow. Its page names them.
var sweptLimits = []sweptSite{
	{"", belowOld + "header @m Location /{re.m.1} | respond 302", "/old/other.example/", "/old/page"},
	{noAppMetrics, belowApp + "request_header @m To /{re.m.1} | rewrite * {header.To} | APP", "/app/metrics", "/app/page"},
	{noDumps, belowApp + "uri @m path_regexp ^.*$ /{re.m.1} | file_server", "/app/dump.sql", "/app/page.txt"},
	// The rewrite makes /metrics/ of /metrics/.htm, and the rule has been asked by then.
	{"@page path /metrics.htm /metrics | respond @page 403", "uri strip_suffix .htm | APP", "/metrics.htm", "/page.htm"},
}
