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

// A bench tries requests for one site on changed copies of a config.
type bench struct {
	// config leaves out the other sites, of which there may be thousands.
	config *offline.Config
	// stocks are the requests' passages without the directive.
	stocks []*audit.Passage
	// req is the first request. now is its passage with the directive enforcing, and stock that without.
	req        *offline.Request
	now, stock *audit.Passage
	// directives are the options of each that the site has.
	directives []*options.Options
}

func newBench(config *offline.Config, requests ...*offline.Request) (b *bench, err error) {
	b = &bench{req: requests[0]}
	b.config, err = config.With(offline.Changes{Adjust: offline.Enforce, Keep: b.mayTakeRequest})
	if err != nil {
		return nil, err
	}
	stock, err := b.config.With(offline.Changes{Remove: true})
	if err != nil {
		return nil, err
	}
	for _, req := range requests {
		b.stocks = append(b.stocks, send(stock, req, req.Target))
	}
	b.stock = b.stocks[0]
	b.now = send(b.config, b.req, b.req.Target)
	for _, step := range route.Within(b.now.Site.RoutesFor(b.req.Host)) {
		if step != nil && step.Kind == route.Normalizes {
			b.directives = append(b.directives, options.Of(step.Handler))
		}
	}
	return b, nil
}

// send takes a request that has been addressed to a site which the config still has.
func send(config *offline.Config, like *offline.Request, target string) *audit.Passage {
	req := *like
	req.Target = target
	return audit.Follow(config.Best(req.Host, req.Scheme), &req)
}

// tryOptions adjusts each directive. If not all requests then get through, it returns the passage of the first that does not.
func (b *bench) tryOptions(adjust func(*options.Options)) (stopped *audit.Passage) {
	config, err := b.config.With(offline.Changes{Adjust: func(o *options.Options) {
		offline.Enforce(o)
		adjust(o)
	}})
	if err != nil {
		return b.now
	}
	for _, stock := range b.stocks {
		if p := send(config, stock.Request, stock.Request.Target); !getsThrough(p, stock) {
			return p
		}
	}
	return nil
}

func getsThrough(p, stock *audit.Passage) bool {
	return !p.IsTurnedAway() && p.NewStop(stock) == ""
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

// where names the blocks that a fix goes into. One directive cannot loosen another.
func (b *bench) where() string {
	if len(b.directives) > 1 {
		return "each normalize_url of the site"
	}
	return "normalize_url"
}
