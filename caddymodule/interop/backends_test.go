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
	catchAll route = "other"
)

var plainPath = map[route]string{
	admin: "/admin/page", public: "/public/page", metrics: "/metrics", report: "/report.csv",
	secrets: "/users/ann/secrets", script: "/xmlrpc.php", catchAll: "/page",
}

type backEnd struct {
	name string
	// start returns the directives that proxy to it.
	start func(*sandbox) string
	isPHP bool
}

func (b backEnd) has(r route) bool {
	return r != script || b.isPHP
}

var backEnds = []backEnd{
	{name: "ServeMux", start: startServeMux},
	{name: "Express", start: proxied("node testdata/node/express.js {port}")},
	{name: "Koa", start: proxied("node testdata/node/koa.js {port}")},
	{name: "Flask", start: proxied("/usr/bin/python3 {dir}/flask_app.py {port}")},
	{name: "FastAPI", start: proxied("/usr/bin/python3 {dir}/fastapi_app.py {port}")},
	{name: "Rails", start: startRails},
	{name: "nginx", start: proxied("/usr/sbin/nginx -e stderr -c {dir}/nginx.conf")},
	{name: "Tomcat", start: startTomcat},
	{name: "PHP-FPM", start: fastCGI("php"), isPHP: true},
	{name: "Symfony", start: fastCGI("symfony"), isPHP: true},
}

var startRails = proxied("/usr/bin/puma --environment production --bind tcp://127.0.0.1:{port} --dir {dir}/rails")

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

// fastCGI serves the PHP scripts of a directory in testdata.
func fastCGI(root string) func(*sandbox) string {
	return func(s *sandbox) string {
		binaries, _ := filepath.Glob("/usr/sbin/php-fpm*")
		if len(binaries) == 0 {
			s.t.Fatal("php-fpm is not installed")
		}
		// Without opcache, each request would compile Symfony anew.
		s.serve(binaries[0] + " --nodaemonize --allow-to-run-as-root --no-php-ini --fpm-config {dir}/php-fpm.conf" +
			" -d zend_extension=opcache -d opcache.file_update_protection=0")
		return "root " + filepath.Join(s.dir, root) + "\nphp_fastcgi " + s.Addr
	}
}
