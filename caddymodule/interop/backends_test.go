//go:build interop

package interop

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
)

// A route is the name with which a back end answers. It also reports the target
// that it got, in X-Target.
type route string

const (
	admin    route = "admin"   // /admin/*
	public   route = "public"  // /public/*
	metrics  route = "metrics" // /metrics
	report   route = "report"  // /report.csv
	secrets  route = "secrets" // /users/{id}/secrets
	script   route = "script"  // the file /xmlrpc.php, in PHP only
	upload   route = "upload"  // the file /uploads/d/index.php, in PHP only
	catchAll route = "other"
)

var plainPath = map[route]string{
	admin: "/admin/page", public: "/public/page", metrics: "/metrics", report: "/report.csv",
	secrets: "/users/ann/secrets", script: "/xmlrpc.php", upload: "/uploads/d/index.php", catchAll: "/page",
}

// A platform is a value of the option backend.
type platform string

const (
	golang platform = "go"
	java   platform = "java"
	node   platform = "node"
	php    platform = "php"
	python platform = "python"
	ruby   platform = "ruby"
)

type backEnd struct {
	name     string
	platform platform
	// start returns the directives that proxy to it.
	start func(*sandbox) string
}

func (b backEnd) has(r route) bool {
	isScript := r == script || r == upload
	return !isScript || b.platform == php
}

var backEnds = []backEnd{
	{"Tomcat", java, startTomcat},
	{"Symfony", php, fastCGI("symfony")},
	{"PHP-FPM", php, fastCGI("php")},
	{"Rails", ruby, startRails},
	{"FastAPI", python, proxied("/usr/bin/python3 {dir}/fastapi_app.py {port}")},
	{"Flask", python, proxied("/usr/bin/python3 {dir}/flask_app.py {port}")},
	{"Express", node, proxied("node testdata/node/express.js {port}")},
	{"Koa", node, proxied("node testdata/node/koa.js {port}")},
	{"Next.js", node, startNext},
	{"React Router", node, startReactRouter},
	{"ServeMux", golang, startServeMux},
	// nginx has no platform of its own, and go is the one that adds no aliases.
	{"nginx", golang, proxied("/usr/sbin/nginx -e stderr -c {dir}/nginx.conf")},
}

var (
	startRails       = proxied("/usr/bin/puma --environment production --bind tcp://127.0.0.1:{port} --dir {dir}/rails")
	startReactRouter = proxied("node testdata/node/react-router.js {port}")
)

func proxied(line string) func(*sandbox) string {
	return func(s *sandbox) string {
		s.serve(line)
		return "reverse_proxy " + s.Addr
	}
}

func startServeMux(s *sandbox) string {
	mux := http.NewServeMux()
	for pattern, name := range map[string]route{
		"/admin/": admin, "/public/": public, "/metrics": metrics, "/report.csv": report, "/users/{id}/secrets": secrets, "/": catchAll,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, string(name)) })
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Target", r.RequestURI)
		mux.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	return "reverse_proxy " + server.Listener.Addr().String()
}

func startTomcat(s *sandbox) string {
	const home = "/usr/share/tomcat10"
	s.run("javac -cp " + home + "/lib/servlet-api.jar -d {dir}/tomcat/webapps/ROOT/WEB-INF/classes {dir}/tomcat/Route.java")
	return proxied("java -cp " + home + "/lib/*:" + home + "/bin/tomcat-juli.jar -Dcatalina.home=" + home +
		" -Dcatalina.base={dir}/tomcat org.apache.catalina.startup.Tomcat")(s)
}

const nextEnv = "env NODE_ENV=production NEXT_TELEMETRY_DISABLED=1 "

// nextIsBuilt saves the tests after the first a build of ten seconds.
var nextIsBuilt bool

func startNext(s *sandbox) string {
	if !nextIsBuilt {
		s.run(nextEnv + "node testdata/node/node_modules/next/dist/bin/next build --no-lint testdata/node/next")
		nextIsBuilt = true
	}
	return proxied(nextEnv + "node testdata/node/next/server.js {port}")(s)
}

// fastCGI serves the PHP scripts of a directory in testdata.
func fastCGI(root string) func(*sandbox) string {
	return func(s *sandbox) string {
		startPHP(s)
		return "root " + filepath.Join(s.dir, root) + "\nphp_fastcgi " + s.Addr
	}
}

func startPHP(s *sandbox) {
	binaries, _ := filepath.Glob("/usr/sbin/php-fpm*")
	if len(binaries) == 0 {
		s.t.Fatal("php-fpm is not installed")
	}
	// By default, opcache would compile the sandbox's new files anew for each request.
	s.serve(binaries[0] + " --nodaemonize --allow-to-run-as-root --fpm-config {dir}/php-fpm.conf -d opcache.file_update_protection=0")
}
