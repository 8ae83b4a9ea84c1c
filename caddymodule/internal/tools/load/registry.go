package load

// This file asks Caddy what the binary has.

import (
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// caddysDirectives are the names of which a typo is an error. Caddy does not export its list.
var caddysDirectives = []string{
	"abort", "acme_server", "basic_auth", "basicauth", "bind", "copy_response", "copy_response_headers", "encode", "error",
	"file_server", "forward_auth", "fs", "handle", "handle_errors", "handle_path", "header", "import", "intercept", "invoke",
	"log", "log_append", "log_level", "log_name", "log_skip", "map", "method", "metrics", "normalize_url", "php_fastcgi",
	"push", "redir", "request_body", "request_header", "respond", "reverse_proxy", "rewrite", "root", "route", "skip_log",
	"templates", "timeouts", "tls", "tracing", "try_files", "uri", "vars",
}

// registry guards Caddy's map of directives, to which a load may add while another reads.
var registry struct {
	sync.RWMutex
	standIns []string
}

func register(directive string, parse httpcaddyfile.UnmarshalFunc) {
	registry.Lock()
	defer registry.Unlock()
	if !slices.Contains(registry.standIns, directive) {
		registry.standIns = append(registry.standIns, directive)
		httpcaddyfile.RegisterDirective(directive, parse)
	}
}

// isDirective reports whether the binary has a directive.
func isDirective(name string) bool {
	if slices.Contains(caddysDirectives, name) {
		return true
	}
	return isPluginName(name) && isRegistered(name)
}

// isRegistered asks Caddy, which gives an order only to a directive that it has.
func isRegistered(name string) bool {
	_, failed := setUp(&draft{options: []*node{newNode(new(source.Statement), "order", name, "first")}}, inFull)
	return failed == nil
}

// HasModule reports whether the binary has the module with an ID.
func HasModule(id string) bool {
	_, err := caddy.GetModule(id)
	return err == nil
}

func moduleNames(namespace string) (names []string) {
	for _, info := range caddy.GetModules(namespace) {
		names = append(names, info.ID.Name())
	}
	return names
}

// QuietContext returns a context for modules, from a config that has no apps. It
// silences Caddy's log for the process, which the adapter and the modules write to.
var QuietContext = sync.OnceValues(func() (caddy.Context, error) {
	return caddy.ProvisionContext(&caddy.Config{Logging: &caddy.Logging{
		Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "FATAL"}}},
	}})
})
