package advice

import (
	"net/url"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A bench tries one request on changed copies of a config.
type bench struct {
	judge *audit.Judge
	req   *offline.Request
	// enforcing is the request's site. now is its way through that, and stock its way without the directive.
	enforcing, stockSite *offline.Site
	now, stock           *audit.Passage
	// directives are the options of each that the site has.
	directives []*options.Options
}

func newBench(judge *audit.Judge, req *offline.Request) (*bench, error) {
	b := &bench{judge: judge, req: req}
	stockSite, err := b.load(offline.Changes{Remove: true})
	if err != nil {
		return nil, err
	}
	b.enforcing, err = b.load(offline.Changes{Adjust: offline.Enforce})
	if err != nil {
		return nil, err
	}
	b.stockSite = stockSite
	b.stock = b.send(stockSite, req.Target)
	b.now = b.send(b.enforcing, req.Target)
	for _, r := range b.enforcing.RoutesFor(req.Host) {
		route.AnyStep(r.Steps, func(s *route.Step) bool {
			if s.Kind == route.Normalizes {
				b.directives = append(b.directives, options.Of(s.Handler))
			}
			return false
		})
	}
	return b, nil
}

// load returns the request's site after some changes. It leaves out the others, of which there may be thousands.
func (b *bench) load(changes offline.Changes) (*offline.Site, error) {
	changes.Keep = b.mayTakeRequest
	config, err := b.judge.Config.With(changes)
	if err != nil {
		return nil, err
	}
	judge := audit.Judge{Config: config, IsDefault: b.judge.IsDefault}
	return judge.Find(new(*b.req))
}

func (b *bench) mayTakeRequest(addresses []string) bool {
	host := (&url.URL{Host: b.req.Host}).Hostname()
	return slices.ContainsFunc(addresses, func(text string) bool {
		address, err := httpcaddyfile.ParseAddress(text)
		isExact := err == nil && address.Host != "" && !strings.ContainsAny(address.Host, "*{") && isASCII(address.Host)
		return !isExact || strings.EqualFold(address.Normalize().Host, host)
	})
}

// isASCII is false for a host that Caddy matches in its Punycode form.
func isASCII(host string) bool {
	return !strings.ContainsFunc(host, func(r rune) bool { return r > '~' })
}

func (b *bench) send(site *offline.Site, target string) *audit.Passage {
	req := *b.req
	req.Target = target
	last, _ := audit.Follow(&req, site.ServeDirectly)
	return last
}

// tryOptions returns the request's way once each directive is adjusted, or nil if the config then does not load.
func (b *bench) tryOptions(adjust func(*options.Options)) *audit.Passage {
	site, err := b.load(offline.Changes{Adjust: func(o *options.Options) {
		offline.Enforce(o)
		adjust(o)
	}})
	if err != nil {
		return nil
	}
	return b.send(site, b.req.Target)
}

func (b *bench) getsThrough(p *audit.Passage) bool {
	return p != nil && !p.IsTurnedAway() && p.NewStop(b.stock) == ""
}

// where names the blocks that a fix goes into. One directive cannot loosen another.
func (b *bench) where() string {
	if len(b.directives) > 1 {
		return "each normalize_url of the site"
	}
	return "normalize_url"
}
