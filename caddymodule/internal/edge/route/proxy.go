package route

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
	"github.com/tidwall/gjson"
)

func describeProxy(h *reverseproxy.Handler) Step {
	s := Step{Kind: Proxies, Rewrite: h.Rewrite, Responses: h.HandleResponse, Upstreams: upstreamsOf(h)}
	s.FastCGI = caddy.GetModuleName(h.Transport) == "fastcgi" || gjson.GetBytes(h.TransportRaw, "protocol").Str == "fastcgi"
	if h.Headers != nil {
		s.RequestHeaders = h.Headers.Request
	}
	// forward_auth sends a request of its own, and goes on through routes if the answer is good. What those
	// do is known once they are compiled, which may make it a back end after all: see findSuccess.
	asksAside := h.Rewrite != nil || s.forwardsURL()
	if !asksAside || s.successes() == nil {
		return s
	}
	// Twins are sent to what counts as a login, so a proxy that may write must never.
	if h.Rewrite != nil && slices.Contains([]string{http.MethodGet, http.MethodHead}, strings.ToUpper(h.Rewrite.Method)) {
		s.Kind = Authenticates
	} else {
		s.MayBeLogin = true
	}
	return s
}

// successes returns the indexes of the Responses with routes that some 2xx comes to, whatever its headers.
func (s *Step) successes() (indexes []int) {
	for status := http.StatusOK; status < http.StatusMultipleChoices && s.Responses != nil; status++ {
		i := s.responseTo(status)
		if i >= 0 && len(s.Responses[i].Routes) > 0 && !slices.Contains(indexes, i) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (s *Step) responseTo(status int) (index int) {
	return slices.IndexFunc(s.Responses, func(response caddyhttp.ResponseHandler) bool {
		return response.Match == nil || len(response.Match.Headers) == 0 && response.Match.Match(status, nil)
	})
}

// OnSuccess returns the routes that a proxy runs on a good answer, if any: a 200, or the 2xx that an auth service gives.
func (s *Step) OnSuccess() caddyhttp.RouteList {
	i := s.responseTo(http.StatusOK)
	if s.AsksService() || s.MayBeLogin {
		i = s.successes()[0]
	}
	if i < 0 {
		return nil
	}
	return s.Responses[i].Routes
}

// findSuccess takes the compiled routes of successes. A proxy behind which no request
// goes on is the back end, however much it looks like forward_auth.
func (s *Step) findSuccess(branches []*List) {
	for _, branch := range branches {
		holdsBackEnd := s.forwardsURL() && slices.ContainsFunc(branch.Routes, (*Route).RunsBackEnd)
		if branch.does.Has(Onward) || holdsBackEnd {
			s.Success = branch
			return
		}
	}
	s.Kind = Proxies
	s.MayBeLogin = false
}

// urlHeaders are those in which auth services expect the URL that they are to judge.
var urlHeaders = []string{"X-Forwarded-Uri", "X-Original-Uri", "X-Original-Url"}

func (s *Step) forwardsURL() bool {
	return s.RequestHeaders != nil && slices.ContainsFunc(urlHeaders, func(name string) bool { return s.RequestHeaders.Set[name] != nil })
}

// SendsOriginalURL reports whether a proxy tells its upstream the URL from before any rewrite.
func (s *Step) SendsOriginalURL() bool {
	var sent []string
	if s.Rewrite != nil {
		sent = append(sent, s.Rewrite.URI)
	}
	if s.RequestHeaders != nil {
		sent = append(sent, pairs(s.RequestHeaders.Set, " ")...)
	}
	return readsOriginal(strings.Join(sent, " ")) != 0
}

func upstreamsOf(h *reverseproxy.Handler) (upstreams []string) {
	for _, upstream := range h.Upstreams {
		upstreams = append(upstreams, upstream.Dial)
	}
	settings := h.DynamicUpstreamsRaw
	if h.DynamicUpstreams != nil {
		settings, _ = json.Marshal(h.DynamicUpstreams) // it was read from JSON
	}
	if settings != nil || upstreams == nil {
		upstreams = append(upstreams, dynamicUpstream(settings))
	}
	return upstreams
}

// dynamicUpstream returns the name that a source looks up, or else a digest of its settings, which may hold a secret.
func dynamicUpstream(settings json.RawMessage) string {
	field := func(name string) string { return gjson.GetBytes(settings, name).String() }
	switch {
	case field("name") == "":
		return fmt.Sprintf("dynamic-%.4x", sha256.Sum256(settings))
	case field("service") != "":
		return fmt.Sprintf("_%s._%s.%s:80", field("service"), field("proto"), field("name"))
	}
	return net.JoinHostPort(field("name"), cmp.Or(field("port"), "80"))
}

// SharesUpstream reports whether two steps may send a request to the same place.
func (s *Step) SharesUpstream(other *Step) bool {
	for _, a := range s.Upstreams {
		for _, b := range other.Upstreams {
			hasPlaceholder := strings.Contains(a+b, "{")
			if hasPlaceholder || AddressOf(a) == AddressOf(b) {
				return true
			}
		}
	}
	return s == other
}

// AddressOf returns one text for all spellings of an upstream's address.
func AddressOf(address string) string {
	_, host, port, err := caddy.SplitNetworkAddress(address)
	if err != nil {
		return address
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "localhost", ip.IsLoopback(), ip.IsUnspecified():
		host = ""
	case err == nil:
		host = ip.Unmap().String()
	}
	return host + ":" + port
}
