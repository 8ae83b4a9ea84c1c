package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

var errNeedsHost = errors.New("the config has several sites, and the request names none: pass --host or a whole URL")

// Find returns the site of a request, and the host under which to send it there.
// fallbackHost, which may be empty, is for a request whose own host names no site.
func (c *Config) Find(req *Request, fallbackHost string) (*Site, string, error) {
	for _, host := range []string{req.Host, fallbackHost} {
		if best := c.Best(host, req.Scheme); best != nil {
			return best, host, nil
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(c.Sites), func(s *Site) bool { return !s.Normalizes })
	switch {
	case req.Host != "" && len(c.Sites) > 1:
		return nil, "", fmt.Errorf("the config has no site for the host %.100q: pass --host", req.Host)
	case len(candidates) > 1:
		return nil, "", errNeedsHost
	case candidates[0].Hosts == nil:
		return candidates[0], "localhost", nil
	}
	host := caddy.NewReplacer().ReplaceAll(candidates[0].Hosts[0], "")
	return candidates[0], strings.ReplaceAll(host, "*", "www"), nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

var withReplacer = context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())

// Best prefers, among the sites that take host, one on its port, then one that
// names it, then one that has the directive.
func (c *Config) Best(host, scheme string) (best *Site) {
	if host == "" {
		return nil
	}
	port, _ := strconv.ParseUint(cmp.Or((&url.URL{Host: host}).Port(), defaultPorts[scheme]), 10, 16)
	request, bestRank := (&http.Request{Host: host}).WithContext(withReplacer), -1
	for _, candidate := range c.Sites {
		if candidate.Hosts != nil && !caddyhttp.MatchHost(candidate.Hosts).Match(request) {
			continue
		}
		rank := 0
		for _, merit := range []bool{candidate.listensOn(uint(port)), candidate.Hosts != nil, candidate.Normalizes} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank = candidate, rank
		}
	}
	return best
}

func (s *Site) listensOn(port uint) bool {
	return slices.ContainsFunc(s.server.config.Listen, func(listen string) bool {
		addr, err := caddy.ParseNetworkAddress(listen)
		return err == nil && port != 0 && addr.StartPort <= port && port <= addr.EndPort
	})
}
