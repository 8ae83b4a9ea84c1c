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

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/accesslog"
)

type sites struct {
	list         []*site
	fallbackHost string
}

var errNeedsHost = errors.New("the config has several sites, and the request names none: pass --host or a whole URL")

// find returns the site of a request, and the host under which to send it there.
func (s *sites) find(entry *accesslog.Entry) (*site, string, error) {
	for _, host := range []string{entry.Host, s.fallbackHost} {
		if best := s.best(host, entry.Scheme); best != nil {
			return best, host, nil
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(s.list), func(c *site) bool { return !c.normalizes })
	switch {
	case entry.Host != "" && len(s.list) > 1:
		return nil, "", fmt.Errorf("the config has no site for the host %.100q: pass --host", entry.Host)
	case len(candidates) > 1:
		return nil, "", errNeedsHost
	case candidates[0].hosts == nil:
		return candidates[0], "localhost", nil
	}
	host := caddy.NewReplacer().ReplaceAll(candidates[0].hosts[0], "")
	return candidates[0], strings.ReplaceAll(host, "*", "www"), nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

var withReplacer = context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())

// best prefers, among the sites that take host, one on its port, then one that
// names it, then one that has the directive.
func (s *sites) best(host, scheme string) (best *site) {
	if host == "" {
		return nil
	}
	port, _ := strconv.ParseUint(cmp.Or((&url.URL{Host: host}).Port(), defaultPorts[scheme]), 10, 16)
	request, bestRank := (&http.Request{Host: host}).WithContext(withReplacer), -1
	for _, candidate := range s.list {
		if candidate.hosts != nil && !candidate.hosts.Match(request) {
			continue
		}
		rank := 0
		for _, merit := range []bool{candidate.listensOn(uint(port)), candidate.hosts != nil, candidate.normalizes} {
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

func (s *site) listensOn(port uint) bool {
	return slices.ContainsFunc(s.server.Listen, func(listen string) bool {
		addr, err := caddy.ParseNetworkAddress(listen)
		return err == nil && port != 0 && addr.StartPort <= port && port <= addr.EndPort
	})
}
