package testbed

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// Login is the header that sends the password of [Hash] for the user u.
const Login = "Authorization: Basic dTp4"

// Hash returns the password "x" as basic_auth takes it, at the lowest cost.
var Hash = sync.OnceValue(func() string {
	hash, _ := bcrypt.GenerateFromPassword([]byte("x"), bcrypt.MinCost)
	return string(hash)
})

// Lines turns the one-line form of directives into a Caddyfile's. In it " | " is a line break, and a block needs none.
func Lines(directives string) string {
	return strings.NewReplacer(" { ", " {\n", " }", "\n}", " | ", "\n", "HASH", Hash()).Replace(directives)
}

// ServerJSON returns the config of one server with these fields. In them OURS is the directive's handler,
// DENY a route that denies /admin/*, and PROXY a handler that forwards to UPSTREAM.
func ServerJSON(fields string) string {
	pieces := strings.NewReplacer(
		"OURS", `{"handler": "normalize_url"}`,
		"DENY", `{"match": [{"path": ["/admin/*"]}], "handle": [{"handler": "static_response", "status_code": 403}]}`,
		"PROXY", `{"handler": "reverse_proxy", "upstreams": [{"dial": "UPSTREAM"}]}`,
	)
	return `{"apps": {"http": {"servers": {"srv0": {"listen":[":PORT"], ` + pieces.Replace(fields) + `}}}}}`
}

// A SiteCase is a row of caddymodule/testdata/sites.tsv, which explains its columns.
type SiteCase struct {
	Group, Site, Request, Want string
}

// SiteCases returns those rows, with each request as Send takes it.
func SiteCases(t testing.TB) (cases []SiteCase) {
	t.Helper()
	for line := range strings.Lines(ReadFile(t, InRepo("caddymodule/testdata/sites.tsv"))) {
		if line[0] == '#' || line == "\n" {
			continue
		}
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		c := SiteCase{fields[0], fields[1], strings.NewReplacer(" | ", "\n", "LOGIN", Login).Replace(fields[2]), fields[3]}
		if c.Site == `"` {
			c.Site = cases[len(cases)-1].Site
		}
		cases = append(cases, c)
	}
	return cases
}

// Peers are the servers that the one-line form of a site names, by address.
type Peers map[string]string

var (
	peerName     = regexp.MustCompile(`\b(UP2?|DOWN|AUTH|RULES|WHO|LOWER|ACCEPTS|ALLOWS)\b`)
	uppercaseHex = regexp.MustCompile(`%([A-F][0-9A-F]|[0-9][A-F])`)
)

// NewPeers runs them until the test ends. UP is the Upstream of c.
func (c *Caddy) NewPeers() Peers {
	serve := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		c.t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	return Peers{
		"UP": c.Upstream.Addr, "UP2": NewUpstream(c.t).Addr, "DOWN": "127.0.0.1:0",
		"AUTH": serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Remote-Groups", "staff")
			w.Header().Set("Remote-User", "ann")
		}),
		"RULES": serve(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("X-Forwarded-Uri"), "/admin/") {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}),
		"ACCEPTS": serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Cookie") == "in" {
				w.WriteHeader(http.StatusAccepted)
			} else {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}),
		"ALLOWS": serve(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.Header.Get("X-Forwarded-Uri"), "/admin/") {
				w.Header().Set("X-Allowed", "yes")
			}
		}),
		"WHO": serve(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "user="+r.Header.Get("Remote-User"))
		}),
		"LOWER": serve(func(w http.ResponseWriter, r *http.Request) {
			if uppercaseHex.MatchString(r.RequestURI) {
				w.Header().Set("Location", uppercaseHex.ReplaceAllStringFunc(r.RequestURI, strings.ToLower))
				w.WriteHeader(http.StatusMovedPermanently)
			}
			_, _ = io.WriteString(w, r.RequestURI)
		}),
	}
}

// Caddyfile returns the whole config for the one-line form of a site. Text behind
// " || " stands outside the site, which is then for the host a.test.
func (p Peers) Caddyfile(site string) string {
	site = peerName.ReplaceAllStringFunc(site, func(name string) string { return p[name] })
	inside, outside, hasOutside := strings.Cut(site, " || ")
	if !hasOutside {
		return Site(Lines(inside))
	}
	return Lines(outside) + "\nhttp://a.test" + Site(Lines(inside))
}
