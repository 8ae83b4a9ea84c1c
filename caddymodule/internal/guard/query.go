package guard

import (
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// isUnreadable reports whether Caddy's query matcher gives up on a query that
// back ends will read.
func isUnreadable(query string) bool {
	_, err := codec.Query.Decode(query)
	return err != nil || strings.Contains(query, ";")
}

func (r *replay) query(m *caddyhttp.MatchQuery) error {
	for _, u := range []*url.URL{r.received(), r.at.target} {
		if u == nil || !isUnreadable(u.RawQuery) {
			continue
		}
		var p poll
		p.add("?"+u.RawQuery, r.ask(m, u))
		for _, reading := range normalize.QueryReadings(u.RawQuery) {
			// The canonical form is one that Caddy can read, or it is refused.
			canonical, err := normalize.Target("?" + reading)
			if err != nil {
				return err
			}
			readable := *u
			_, readable.RawQuery, _ = strings.Cut(canonical, "?")
			p.add("?"+readable.RawQuery, r.ask(m, &readable))
		}
		if _, err := p.result(func() string { return "query " + url.Values(*m).Encode() }); err != nil {
			return err
		}
	}
	return nil
}
