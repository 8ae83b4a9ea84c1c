package offline

// This file does to a request what Caddy's server does before routing. That code
// reads fields which only the HTTP app sets, and provisioning the app would write files.

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

func (s *server) readAddresses() error {
	for _, listen := range s.config.Listen {
		text, err := caddy.NewReplacer().ReplaceOrErr(listen, true, true)
		var address caddy.NetworkAddress
		if err == nil {
			address, err = caddy.ParseNetworkAddress(text)
		}
		if err != nil {
			return fmt.Errorf("listen: %w", err)
		}
		s.addresses = append(s.addresses, address)
	}
	// Any other source than the static one would have to fetch its ranges.
	if source := gjson.ParseBytes(s.config.TrustedProxiesRaw); source.Get("source").Str == "static" {
		for _, text := range source.Get("ranges").Array() {
			prefix, err := caddyhttp.CIDRExpressionToPrefix(text.Str)
			if err != nil {
				return fmt.Errorf("trusted_proxies: %w", err)
			}
			s.proxies = append(s.proxies, prefix)
		}
	}
	return nil
}

// listenerOn returns the index of the address that has a port, or -1.
func (s *server) listenerOn(port uint) int {
	return slices.IndexFunc(s.addresses, func(a caddy.NetworkAddress) bool { return port != 0 && a.StartPort <= port && port <= a.EndPort })
}

// localAddress is where a request for a port arrives. For a server on every interface, that is taken to be loopback.
func (s *server) localAddress(port uint) net.Addr {
	var address caddy.NetworkAddress
	if i := s.listenerOn(port); i >= 0 {
		address = s.addresses[i]
	} else if len(s.addresses) > 0 {
		address = s.addresses[0]
		port = address.StartPort
	}
	if address.IsUnixNetwork() {
		return &net.UnixAddr{Net: address.Network, Name: address.Host}
	}
	ip := net.ParseIP(address.Host)
	if ip == nil || ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	return &net.TCPAddr{IP: ip, Port: int(port)}
}

// schemeIn follows Caddy's automatic HTTPS.
func (s *server) schemeIn(app *caddyhttp.App) string {
	listensOnlyOn := func(port int) bool {
		return !slices.ContainsFunc(s.addresses, func(a caddy.NetworkAddress) bool { return a.StartPort != uint(port) })
	}
	auto := cmp.Or(s.config.AutoHTTPS, new(caddyhttp.AutoHTTPSConfig))
	wantsCertificate := func(r *route.Route) bool {
		return slices.ContainsFunc(r.Hosts, func(host string) bool { return !slices.Contains(auto.Skip, host) })
	}
	switch {
	case listensOnlyOn(cmp.Or(app.HTTPPort, caddyhttp.DefaultHTTPPort)):
	case len(s.config.TLSConnPolicies) > 0:
		return "https"
	case auto.Disabled:
	case listensOnlyOn(cmp.Or(app.HTTPSPort, caddyhttp.DefaultHTTPSPort)), slices.ContainsFunc(s.table.Main.Routes, wantsCertificate):
		return "https"
	}
	return "http"
}

// IsProxy reports whether an IP address is one of the trusted_proxies of the site's server.
func (s *Site) IsProxy(address string) bool {
	ip, _ := netip.ParseAddr(address)
	return slices.ContainsFunc(s.server.proxies, func(p netip.Prefix) bool { return p.Contains(ip.WithZone("")) })
}

func (s *server) clientIPHeaders() []string {
	if s.config.ClientIPHeaders == nil {
		return []string{"X-Forwarded-For"}
	}
	return s.config.ClientIPHeaders
}

// clientBehind returns the client whom a trusted proxy names, or else the proxy.
func (s *Site) clientBehind(proxy string, header http.Header) string {
	isStrict := s.server.config.TrustedProxiesStrict > 0
	for _, name := range s.server.clientIPHeaders() {
		hops := strings.Split(strings.Join(header.Values(name), ","), ",")
		if isStrict {
			slices.Reverse(hops)
		}
		for _, hop := range hops {
			if host, _, err := net.SplitHostPort(hop); err == nil {
				hop = host
			}
			ip, err := netip.ParseAddr(strings.TrimSpace(hop))
			isSkipped := isStrict && s.IsProxy(ip.String())
			if err == nil && !isSkipped {
				return ip.WithZone("").String()
			}
		}
	}
	return proxy
}

// dropUnexpected removes the headers with _ or . in their name that the server does
// not expect, and those that spell an expected one with hyphens.
func (s *server) dropUnexpected(header http.Header) {
	expected := slices.Concat(s.config.ExpectedUnderscoreHeaders, s.config.ExpectedDotHeaders)
	for name, values := range header {
		isNamedBy := func(pattern string) bool {
			prefix, isPrefix := strings.CutSuffix(pattern, "*")
			if isPrefix {
				return strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix))
			}
			return strings.EqualFold(name, pattern)
		}
		isDropped := slices.ContainsFunc(expected, func(pattern string) bool { return isNamedBy(hyphenated.Replace(pattern)) })
		if strings.ContainsAny(name, "_.") {
			isDropped = len(values) > 1 || !slices.ContainsFunc(expected, isNamedBy)
		}
		if isDropped {
			delete(header, name)
		}
	}
}

var hyphenated = strings.NewReplacer("_", "-", ".", "-")
