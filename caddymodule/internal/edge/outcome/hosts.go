package outcome

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// otherHost is Caddy's label for the hosts that get none of their own.
const otherHost = "_other"

// hostLabels gives a request the host label that it has in Caddy's own metrics.
// A client chooses its Host, so not every one may make a series. Caddy keeps its
// rule for that private, and a test holds this one equal to it.
type hostLabels struct {
	// isNamed has the hosts that a top-level route matches with no wildcard or placeholder.
	isNamed map[string]bool
	// expected are the labels of those hosts, as their clients will send them.
	expected []string
	// labelsAll and labelsAllOverTLS give any host a label of its own.
	labelsAll, labelsAllOverTLS bool
}

// HTTPApp returns the app in which a module is being provisioned. It is nil for
// routes that are provisioned on their own, as the commands do.
func HTTPApp(ctx caddy.Context) *caddyhttp.App {
	for _, module := range ctx.Modules() {
		if app, ok := module.(*caddyhttp.App); ok {
			return app
		}
	}
	return nil
}

// countsPerHost also looks at the servers. Their own `metrics` are deprecated,
// and Caddy applies each to the whole app only when it gets to that server.
func countsPerHost(app *caddyhttp.App) bool {
	if app == nil {
		return false
	}
	isPerHost := func(metrics *caddyhttp.Metrics) bool { return metrics != nil && metrics.PerHost }
	for _, server := range app.Servers {
		if isPerHost(server.Metrics) {
			return true
		}
	}
	return isPerHost(app.Metrics)
}

func newHostLabels(app *caddyhttp.App) *hostLabels {
	labels := &hostLabels{
		isNamed:   map[string]bool{},
		labelsAll: app.Metrics != nil && app.Metrics.ObserveCatchallHosts,
	}
	for _, server := range app.Servers {
		if len(server.TLSConnPolicies) > 0 {
			labels.labelsAllOverTLS = true
		}
		for _, r := range server.Routes {
			for _, host := range namedHosts(r) {
				labels.isNamed[host] = true
				labels.expect(host, app, server)
			}
		}
	}
	return labels
}

func namedHosts(r caddyhttp.Route) (hosts []string) {
	for _, matcher := range route.HostsIn(slices.Concat(r.MatcherSets...)) {
		for _, host := range *matcher.(*caddyhttp.MatchHost) {
			if !strings.ContainsAny(host, "*{") {
				hosts = append(hosts, strings.ToLower(host))
			}
		}
	}
	return hosts
}

// expect adds the labels of a host on a server. Where any Host gets a label of its own, that has the
// port which a client sends. http_port and https_port stand for the usual ones, which it leaves out.
func (l *hostLabels) expect(host string, app *caddyhttp.App, server *caddyhttp.Server) {
	keepsPort := l.labelsAll || len(server.TLSConnPolicies) > 0
	usualPorts := []int{cmp.Or(app.HTTPPort, caddyhttp.DefaultHTTPPort), cmp.Or(app.HTTPSPort, caddyhttp.DefaultHTTPSPort)}
	for _, listen := range server.Listen {
		address, _ := caddy.ParseNetworkAddress(listen) // Caddy reports a bad one
		port := int(address.StartPort)
		if keepsPort && port != 0 && !slices.Contains(usualPorts, port) {
			l.expected = append(l.expected, net.JoinHostPort(host, strconv.Itoa(port)))
		} else {
			l.expected = append(l.expected, host)
		}
	}
}

// of returns the label of a request, which is empty if l is nil.
func (l *hostLabels) of(ctx context.Context) string {
	if l == nil {
		return ""
	}
	host := strings.ToLower(hostOf(ctx))
	isOverTLS := placeholder(ctx, "http.request.scheme") == "https"
	isVouchedFor := isOverTLS && l.labelsAllOverTLS
	if l.isNamed[host] || l.labelsAll || isVouchedFor {
		return host
	}
	return otherHost
}

// hostOf returns the Host of a request, with its port if the client sent one.
func hostOf(ctx context.Context) string {
	return placeholder(ctx, "http.request.hostport")
}

func placeholder(ctx context.Context, name string) string {
	value, _ := ctx.Value(caddy.ReplacerCtxKey).(*caddy.Replacer).GetString(name)
	return value
}
