package guard

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// queryReadings are those that differ from what Caddy makes of the query.
type queryReadings struct {
	all     []queryReading
	tooMany bool
	// replacesOwn means that no back end reads the query as Caddy does.
	replacesOwn bool
}

type queryReading struct {
	reading.Query
	asWritten bool
	index     *route.QueryIndex
}

var noQueryReadings = new(queryReadings)

func (v *view) queryReadings() *queryReadings {
	if v.queries != nil {
		return v.queries
	}
	v.queries = noQueryReadings
	query := v.own().query
	if query == "" || v.spelling == asAlias {
		return v.queries
	}
	readings, tooMany := reading.OfQuery(query, v.habits.Lacks)
	v.queries = &queryReadings{tooMany: tooMany}
	for _, r := range readings {
		next := queryReading{Query: r}
		switch {
		case r.Text == query:
			continue
		case r.Names != 0:
		case strings.Contains(query, ";"):
			next.Names = reading.QuerySemicolon
			next.asWritten = true
			v.queries.replacesOwn = true
		default:
			next.Names = reading.Canonical
			v.queries.replacesOwn = true
		}
		v.queries.all = append(v.queries.all, next)
	}
	return v.queries
}

// shortenedFor saves each route the time to parse a long query.
func (r *queryReading) shortenedFor(rt *route.Route) string {
	const longQuery = 256
	if len(r.Text) < longQuery {
		return r.Text
	}
	if r.index == nil {
		r.index = route.IndexQuery(r.Text)
	}
	return r.index.ShortenedFor(&rt.Condition)
}

// with returns f with a reading of the query.
func (f form) with(query *queryReading) *form {
	f.query = query.Text
	isOwnPath := f.names == 0
	changesPairs := !query.asWritten && query.Names != reading.Canonical
	if isOwnPath || changesPairs {
		f.names |= query.Names
		f.asWritten = query.asWritten
		f.onlyKeepsData = false
	}
	return &f
}
