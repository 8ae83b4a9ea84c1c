package ci

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A choice is the sites that --site names. The zero value is all of them.
type choice struct {
	sites map[*offline.Site]bool
	// hosts has a Host header for each name.
	hosts []string
}

func (c choice) isAll() bool {
	return c.sites == nil
}

func (c choice) has(site *offline.Site) bool {
	return c.isAll() || c.sites[site]
}

func choose(config *offline.Config, names []string) (choice, error) {
	if len(names) == 0 {
		return choice{}, nil
	}
	c := choice{sites: map[*offline.Site]bool{}}
	for _, name := range names {
		address := parseAddress(name)
		sites := sitesNamed(config, address)
		if sites == nil {
			return choice{}, fmt.Errorf("--site: the config has no site %q; it has %s", name, someSites(config))
		}
		for _, site := range sites {
			c.sites[site] = true
		}
		host := survey.SampleHost(address.Host)
		if address.Hostname() == "" {
			host = "localhost" + host
		}
		if !slices.Contains(c.hosts, host) {
			c.hosts = append(c.hosts, host)
		}
	}
	return c, nil
}

// parseAddress takes a host, a port or both, as a Caddyfile or a browser shows them.
func parseAddress(name string) *url.URL {
	name = strings.ToLower(strings.TrimSuffix(name, "/"))
	if _, rest, hasScheme := strings.Cut(name, "://"); hasScheme {
		name = rest
	}
	return &url.URL{Host: name}
}

// sitesNamed takes a site for any host only by its port. If it took every name, a misspelled one would pass.
func sitesNamed(config *offline.Config, address *url.URL) []*offline.Site {
	host, port := address.Hostname(), address.Port()
	var exact, byWildcard []*offline.Site
	for _, site := range config.Sites {
		isOnPort := slices.ContainsFunc(site.ListenAddresses(), func(listen string) bool { return strings.HasSuffix(listen, ":"+port) })
		switch {
		case port != "" && !isOnPort:
		case site.Hosts == nil:
			if host == "" && isOnPort {
				exact = append(exact, site)
			}
		case slices.ContainsFunc(site.Hosts, func(h string) bool { return strings.EqualFold(h, host) }):
			exact = append(exact, site)
		case site.TakesHost(host):
			byWildcard = append(byWildcard, site)
		}
	}
	if exact == nil {
		return byWildcard
	}
	return exact
}

const maxSitesListed = 10

func someSites(config *offline.Config) string {
	var names []string
	for _, site := range config.Sites {
		names = append(names, cmp.Or(site.String(), "one with no address"))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > maxSitesListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxSitesListed], ", "), len(names)-maxSitesListed)
	}
	return strings.Join(names, ", ")
}
