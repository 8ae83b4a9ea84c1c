package offline

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

var errNeedsHost = errors.New("the config has several sites, and the request names none: pass --host or a whole URL")

// An UnknownHostError is a host for which the config has no site.
type UnknownHostError string

func (host UnknownHostError) Error() string {
	return fmt.Sprintf("the config has no site for the host %.100q; to use another site, pass --host", string(host))
}

// Find returns the site of a request, and gives the request a host and a scheme with which
// it gets there. fallbackHost, which may be empty, is for a request whose own host names no site.
func (c *Config) Find(req *Request, fallbackHost string) (*Site, error) {
	site := c.Best(req.Host, req.Scheme)
	switch {
	case site != nil:
	case fallbackHost != "":
		req.Host = fallbackHost
		site = c.Best(fallbackHost, req.Scheme)
	case req.Host == "" && c.obvious == nil:
		return nil, errNeedsHost
	case req.Host == "":
		req.Host = c.obviousHost
		site = c.obvious
	}
	if site == nil {
		return nil, UnknownHostError(req.Host)
	}
	req.Scheme = cmp.Or(req.Scheme, site.server.scheme)
	return site, nil
}

// findObvious looks for the site that a request with no host must mean: the only one, or the only one with the directive.
func (c *Config) findObvious() {
	// In a site for any host, a rule with a host matcher looks like a site of its own.
	sites := slices.DeleteFunc(slices.Clone(c.Sites), func(s *Site) bool {
		shared := s.server.sharedSite
		return shared != nil && shared != s && shared.Normalizes == s.Normalizes
	})
	if len(sites) > 1 {
		sites = slices.DeleteFunc(sites, func(s *Site) bool { return !s.Normalizes })
	}
	if len(sites) != 1 {
		return
	}
	c.obvious = sites[0]
	c.obviousHost = "localhost"
	if c.obvious.Hosts != nil {
		c.obviousHost = survey.SampleHost(c.obvious.Hosts[0])
	}
}

// Best prefers, among the sites that a request for host can reach, one on its port,
// then one that names it, then one that has the directive.
func (c *Config) Best(host, scheme string) (best *Site) {
	if host == "" {
		return nil
	}
	port := portOf(host, scheme)
	bestRank := -1
	consider := func(candidate *Site) {
		rank := 0
		for _, merit := range []bool{candidate.server.listenerOn(port) >= 0, candidate.Hosts != nil, candidate.Normalizes} {
			rank *= 2
			if merit {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank = candidate, rank
		}
	}
	for _, s := range c.servers {
		for _, r := range s.directory.Routes(host) {
			if site := s.siteOf[r]; site != nil && survey.TakesHost(r, host) {
				consider(site)
			}
		}
		if s.sharedSite != nil {
			consider(s.sharedSite)
		}
	}
	return best
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// portOf returns 0 if neither says.
func portOf(host, scheme string) uint {
	port, _ := strconv.ParseUint(cmp.Or((&url.URL{Host: host}).Port(), defaultPorts[scheme], "0"), 10, 16)
	return uint(port)
}
