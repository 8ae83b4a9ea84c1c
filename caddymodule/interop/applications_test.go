//go:build interop

package interop

import (
	"os/user"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// An application is a real one behind Caddy, installed in a sandbox.
type application struct {
	*testbed.Caddy
	sandbox *sandbox
}

// load is Load with the application as UPSTREAM, and its sandbox as DIR.
func (a application) load(caddyfile string) {
	a.Load(strings.NewReplacer("UPSTREAM", a.sandbox.Addr, "DIR", a.sandbox.dir).Replace(caddyfile))
}

// expectText sends each request, and wants a 200 that holds a text.
func (a application) expectText(t *testing.T, wants map[string]string) {
	t.Helper()
	for request, want := range wants {
		if got := a.Send(t, request).String(); !strings.Contains(got, want) {
			t.Errorf("%q got %.200q, which lacks %q", request, got, want)
		}
	}
}

// expectNoSpelling wants no spelling of a path to get a response that holds its content.
func (a application) expectNoSpelling(t *testing.T, path, content string) {
	t.Helper()
	for _, target := range spellingsOf(path) {
		if strings.Contains(a.Send(t, target).Body, content) {
			t.Errorf("%s got through", target)
		}
	}
}

// postForm returns the body of the response.
func (a application) postForm(target, form string) string {
	return a.sandbox.run("curl -sS --noproxy * --data " + form + " http://" + a.Addr + target)
}

// trustingLoopback puts the tests into the network that a recipe trusts.
func trustingLoopback(recipe string) string {
	return strings.ReplaceAll(recipe, "10.0.0.0/8", "127.0.0.1")
}

// startWordPress runs a blog with permalinks and the one user annlee.
func startWordPress(t *testing.T) application {
	t.Helper()
	s := newSandbox(t)
	startMariaDB(t, s.dir+"/mariadb.sock")
	// Debian's own wp-config.php would look in /etc, so the sandbox's stays.
	s.run("cp -R --dereference --no-clobber /usr/share/wordpress {dir}")
	s.run("php {dir}/wordpress/set-up.php")
	startPHP(s)
	return application{testbed.New(t), s}
}

// startMariaDB runs an empty database server that asks for no password.
func startMariaDB(t *testing.T, socket string) {
	t.Helper()
	me, err := user.Current()
	testbed.Must(t, err)
	newSandbox(t).serve("/usr/sbin/mariadbd --no-defaults --skip-grant-tables --bind-address=127.0.0.1 --port={port}" +
		" --datadir=" + t.TempDir() + " --socket=" + socket + " --user=" + me.Username)
}

// startMediaWiki runs a wiki in /w, with the pages of testdata/mediawiki/pages.xml.
func startMediaWiki(t *testing.T) application {
	t.Helper()
	s := newSandbox(t)
	s.run("cp -R --symbolic-link /usr/share/mediawiki {dir}/mediawiki/w")
	// Debian's directory for uploads is in /var.
	s.run("rm {dir}/mediawiki/w/images")
	s.run("mkdir {dir}/mediawiki/installed")
	s.run("php /usr/share/mediawiki/maintenance/install.php --dbtype sqlite --dbpath {dir}/mediawiki/data" +
		" --confpath {dir}/mediawiki/installed --scriptpath /w --pass only-for-tests Wiki Ann")
	s.run("php /usr/share/mediawiki/maintenance/importDump.php --conf {dir}/mediawiki/LocalSettings.php {dir}/mediawiki/pages.xml")
	startPHP(s)
	return application{testbed.New(t), s}
}
