package reading

import (
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A Query is a raw query as some back end takes it, in a spelling that Caddy can
// parse. One raw ; or stray % makes Caddy's query matcher ignore the whole query.
type Query struct {
	Text string
	// Names are what the back end did to get here. They are empty for the text as written.
	Names Names
	// Renamed has the decoded names that QueryNames has made.
	Renamed map[string]bool
}

// OfQuery returns the readings of a raw query, but for those that the back end lacks.
// tooMany means that one has more pairs than can be parsed.
func OfQuery(query string, lacked Names) (readings []Query, tooMany bool) {
	splits := []Query{{Text: strings.ReplaceAll(query, ";", "%3B")}}
	if strings.Contains(query, ";") && !lacked.Has(QuerySemicolon) {
		splits = append(splits, Query{Text: strings.ReplaceAll(query, ";", "&"), Names: QuerySemicolon})
	}
	all := splits
	for _, split := range splits {
		if renamed := withPHPNames(split); renamed.Renamed != nil && !lacked.Has(QueryNames) {
			all = append(all, renamed)
		}
	}
	for _, q := range all {
		canonical, err := normalize.Target("/?" + q.Text)
		if err != nil {
			return nil, true
		}
		q.Text = canonical[len("/?"):]
		readings = append(readings, q)
	}
	return readings, false
}

// SignsOfQuery returns the readings that a raw query may have.
func SignsOfQuery(query string) (names Names) {
	if strings.Contains(query, ";") {
		names |= QuerySemicolon
	}
	if withPHPNames(Query{Text: query}).Renamed != nil {
		names |= QueryNames
	}
	return names
}

var formCodec = codec.Form.Lenient()

// withPHPNames adds each pair again under the name that PHP gives it, where that is another. The pair
// as sent stays, so a matcher that asks for hub.mode keeps its answer, and one for hub_mode gets a new one.
func withPHPNames(q Query) Query {
	const signs = "+.%[ "
	if !holdsByteOf(q.Text, signs) {
		return q
	}
	var added strings.Builder
	renamed := Query{Names: q.Names | QueryNames}
	for pair := range strings.SplitSeq(q.Text, "&") {
		sent, value, _ := strings.Cut(pair, "=")
		if !strings.ContainsAny(sent, signs) {
			continue
		}
		decoded, _ := formCodec.Decode(sent)
		name := phpName(decoded)
		if name == decoded || name == "" {
			continue
		}
		if renamed.Renamed == nil {
			renamed.Renamed = map[string]bool{}
		}
		renamed.Renamed[name] = true
		added.WriteString("&" + formCodec.Encode(name) + "=" + value)
	}
	renamed.Text = q.Text + added.String()
	return renamed
}

var underscored = strings.NewReplacer(" ", "_", ".", "_", "[", "_")

// phpName returns the key in $_GET for a decoded name. That of an array, as in a.b[c], keeps its brackets.
func phpName(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	name = strings.TrimLeft(name, " ")
	open := strings.IndexByte(name, '[')
	if open >= 0 && strings.Contains(name[open:], "]") {
		return underscored.Replace(name[:open]) + name[open:]
	}
	return underscored.Replace(name)
}
