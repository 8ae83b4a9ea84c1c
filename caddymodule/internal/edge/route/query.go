package route

import (
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A queryUse is what matchers ask of the query.
type queryUse struct {
	matchers []caddyhttp.MatchQuery
	// readsAll means that more may matter than the pairs which those name.
	readsAll bool
	// names are the parameters that the matchers, or maps on their behalf, may be about.
	names []string
}

func (u *queryUse) add(other queryUse) {
	u.matchers = append(u.matchers, other.matchers...)
	u.readsAll = u.readsAll || other.readsAll
}

var parameterName = regexp.MustCompile(`[\pL\pN_\[\]-]+`)

func (c *Condition) findQueryNames(mapSources string) {
	for _, m := range c.query.matchers {
		c.query.names = slices.AppendSeq(c.query.names, maps.Keys(m))
	}
	if c.query.readsAll {
		c.query.names = append(c.query.names, parameterName.FindAllString(c.Name+" "+mapSources, -1)...)
	}
}

// MentionsParameter reports whether the matchers may be about one of the given parameters by its name.
func (c *Condition) MentionsParameter(names map[string]bool) bool {
	return slices.ContainsFunc(c.query.names, func(name string) bool { return names[name] })
}

// A QueryIndex is a query that is parsed once for all routes. Caddy's matcher parses it anew for each.
type QueryIndex struct {
	query string
	// values has the sorted values of each name. It is nil if Caddy cannot parse the query.
	values url.Values
}

// IndexQuery takes a raw query.
func IndexQuery(query string) *QueryIndex {
	values, err := url.ParseQuery(query)
	if err != nil {
		return &QueryIndex{query: query}
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return &QueryIndex{query: query, values: values}
}

// ShortenedFor returns a query that gets the same answer from c, with only the pairs that c can tell from others.
func (index *QueryIndex) ShortenedFor(c *Condition) string {
	if c.query.readsAll || index.values == nil {
		return index.query
	}
	short := url.Values{}
	for _, m := range c.query.matchers {
		for name, wanted := range m {
			short[name] = append(short[name], index.samples(name, wanted)...)
		}
	}
	return short.Encode()
}

// samples returns those of wanted that the name has, and one of its values, which is what * asks for.
func (index *QueryIndex) samples(name string, wanted []string) []string {
	values := index.values[name]
	if len(values) == 0 {
		return nil
	}
	samples := []string{values[0]}
	for _, value := range wanted {
		if _, isThere := slices.BinarySearch(values, value); isThere {
			samples = append(samples, value)
		}
	}
	return samples
}
