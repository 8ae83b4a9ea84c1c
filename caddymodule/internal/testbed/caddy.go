// Package testbed runs a real Caddy on loopback for tests, and talks to it over
// raw sockets, since Go's HTTP client respells targets.
package testbed

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	_ "github.com/caddyserver/caddy/v2/modules/standard" // what xcaddy would build
)

// A Caddy is the one Caddy of this process, with the config of one test.
type Caddy struct {
	Server
	// Upstream is the back end that UPSTREAM stands for in a config.
	Upstream *Upstream
	// Dir is the temporary directory that DIR stands for.
	Dir string

	t testing.TB
}

// New prepares a Caddy, which runs from the first Load until the test ends.
func New(t testing.TB) *Caddy {
	t.Helper()
	c := &Caddy{Upstream: NewUpstream(t), Dir: t.TempDir(), t: t}
	t.Cleanup(func() { Must(t, caddy.Stop()) })
	return c
}

// Start runs a Caddy with one site, whose directives are given.
func Start(t testing.TB, directives string) *Caddy {
	t.Helper()
	c := New(t)
	c.Load(Site(directives))
	return c
}

// Site returns a Caddyfile with one site, for any host.
func Site(directives string) string {
	return ":PORT {\n" + directives + "\n}\n"
}

// Expand replaces PORT, UPSTREAM and DIR in a config.
func (c *Caddy) Expand(config string) string {
	_, port, _ := net.SplitHostPort(c.Addr)
	return strings.NewReplacer("PORT", port, "UPSTREAM", c.Upstream.Addr, "DIR", c.Dir).Replace(config)
}

// Load starts or reloads Caddy with a Caddyfile. It moves to a new port, since
// the old config goes on accepting for a moment.
func (c *Caddy) Load(caddyfile string) {
	c.t.Helper()
	c.Addr = FreeAddr(c.t)
	c.Reload(caddyfile)
}

// Reload is Load on the same port.
func (c *Caddy) Reload(caddyfile string) {
	c.t.Helper()
	config, err := Adapt(c.Expand(caddyfile))
	Must(c.t, err)
	Must(c.t, c.run(string(config)))
}

// LoadJSON is Load for JSON.
func (c *Caddy) LoadJSON(config string) {
	c.t.Helper()
	c.Addr = FreeAddr(c.t)
	Must(c.t, c.run(c.Expand(config)))
}

// Adapt turns a Caddyfile into JSON.
func Adapt(caddyfile string) ([]byte, error) {
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(caddyfile), nil)
	return config, err
}

var onEveryInterface = regexp.MustCompile(`"listen":\s*\[\s*":`)

// run keeps Caddy to loopback and to the test's directory.
func (c *Caddy) run(config string) error {
	config = onEveryInterface.ReplaceAllString(config, `"listen":["127.0.0.1:`)
	var cfg caddy.Config
	if err := json.Unmarshal([]byte(config), &cfg); err != nil {
		return err
	}
	cfg.Admin = &caddy.AdminConfig{Disabled: true, Config: &caddy.ConfigSettings{Persist: new(false)}}
	cfg.StorageRaw = fmt.Appendf(nil, `{"module": "file_system", "root": %q}`, filepath.Join(c.Dir, "storage"))
	if cfg.AppsRaw["tls"] == nil {
		// Its cleaning would still be writing when the directory is removed.
		cfg.AppsRaw["tls"] = []byte(`{"disable_storage_clean": true}`)
	}
	if cfg.Logging == nil {
		cfg.Logging = &caddy.Logging{Logs: map[string]*caddy.CustomLog{}}
	}
	if log := cfg.Logging.Logs["default"]; log == nil || log.WriterRaw == nil {
		cfg.Logging.Logs["default"] = &caddy.CustomLog{BaseLog: caddy.BaseLog{WriterRaw: []byte(`{"output": "discard"}`)}}
	}
	return caddy.Run(&cfg)
}

// WriteFile writes a file below Dir, and returns its path.
func (c *Caddy) WriteFile(name, content string) string {
	c.t.Helper()
	return WriteFile(c.t, c.Dir, name, content)
}

// WriteFile writes a file below dir, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// ReadFile returns the content of a file.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
