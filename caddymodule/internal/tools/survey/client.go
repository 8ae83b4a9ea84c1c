package survey

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/pattern"
)

// A Client is all of a request but its path. The zero value is a plain one: it
// sends GET with no header and no query, from an address that no rule names.
type Client struct {
	Method, Host, Address string
	Header                http.Header
	Query                 url.Values
	// Unmatched are the matchers of plugins that answer false.
	Unmatched []string
}

// With returns c with all that is set in other.
func (c Client) With(other Client) Client {
	return Client{
		cmp.Or(other.Method, c.Method), cmp.Or(other.Host, c.Host), cmp.Or(other.Address, c.Address),
		joined(c.Header, other.Header), joined(c.Query, other.Query), slices.Concat(c.Unmatched, other.Unmatched),
	}
}

func joined(a, b map[string][]string) map[string][]string {
	if len(b) == 0 {
		return a
	}
	all := maps.Collect(maps.All(a))
	maps.Copy(all, b)
	return all
}

// SampleHost returns a host that matches a pattern, which may hold wildcards and placeholders.
func SampleHost(pattern string) string {
	return strings.ReplaceAll(environment.ReplaceAll(pattern, ""), "*", "www")
}

// maxSamples is how many of a matcher's values are tried, since a list of addresses may have thousands.
const maxSamples = 8

func samplesOf[T any](values []string, sampleOf func(string) T) (samples []T) {
	for _, value := range values[:min(len(values), maxSamples)] {
		samples = append(samples, sampleOf(value))
	}
	return samples
}

func clientWith(method string) Client {
	return Client{Method: method}
}

func clientIn(network string) Client {
	address, _, _ := strings.Cut(environment.ReplaceAll(network, ""), "/")
	return Client{Address: address}
}

// filledIn gives each field the first value that a matcher wants.
func filledIn(wanted map[string][]string) map[string][]string {
	fields := map[string][]string{}
	for name, values := range wanted {
		fields[name] = []string{"a"}
		if len(values) > 0 && values[0] != "*" {
			fields[name][0] = strings.Trim(values[0], "*")
		}
	}
	return fields
}

// matching gives each header a value that its regexp matches: what follows the slash of a path that does.
func matching(wanted caddyhttp.MatchHeaderRE) http.Header {
	header := http.Header{}
	for name, re := range wanted {
		found := pattern.Search(pattern.Condition{AnyOf: []*pattern.Automaton{pattern.Regexp(re.Pattern)}, Strip: "/"})
		header.Set(name, strings.TrimPrefix(found.Path, "/"))
	}
	return header
}
