package reading

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// OfQuery returns the readings of a raw query, each in a spelling that Caddy can
// parse. One raw ; or stray % makes Caddy's query matcher ignore the whole query.
func OfQuery(query string, literal Names) (readings Readings) {
	add := func(query string, names Names) {
		canonical, err := normalize.Target("/?" + query)
		if err != nil { // too many pairs
			readings.TooMany = true
			return
		}
		readings.All = append(readings.All, Reading{Text: canonical[len("/?"):], Names: names})
	}
	add(strings.ReplaceAll(query, ";", "%3B"), 0)
	if strings.Contains(query, ";") && !literal.Has(QuerySemicolon) {
		add(strings.ReplaceAll(query, ";", "&"), QuerySemicolon)
	}
	return readings
}
