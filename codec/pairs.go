package codec

import (
	"fmt"
	"strings"
)

// A Pair is one field of a form or a query.
type Pair struct {
	Name, Value string
}

// EncodePairs returns pairs in order, as name=value joined by &.
func (e *Encoding) EncodePairs(pairs []Pair) string {
	body, _ := encodePairs(pairs, func(s string) (string, error) { return e.Encode(s), nil })
	return body
}

// EncodePairs is [Encoding.EncodePairs] for text. An error names the pair,
// and its offset is within that pair's name or value.
func (t Text) EncodePairs(pairs []Pair) (string, error) {
	return encodePairs(pairs, t.Encode)
}

// DecodePairs returns the pairs of body in order, duplicates included. As in
// URLSearchParams, only & separates pairs, empty ones are skipped, and one
// without = has an empty value.
func (e *Encoding) DecodePairs(body string) ([]Pair, error) {
	return decodePairs(body, e.Decode)
}

// DecodePairs is [Encoding.DecodePairs] for text.
func (t Text) DecodePairs(body string) ([]Pair, error) {
	return decodePairs(body, t.Decode)
}

// Even an encoding that leaves the separators literal must not forge a pair.
var escapeSeparators = strings.NewReplacer("&", Escape('&'), "=", Escape('='))

func encodePairs(pairs []Pair, encode func(string) (string, error)) (string, error) {
	fields := make([]string, len(pairs))
	for i, pair := range pairs {
		name, err := encode(pair.Name)
		if err != nil {
			return "", fmt.Errorf("name of pair %d: %w", i, err)
		}
		value, err := encode(pair.Value)
		if err != nil {
			return "", fmt.Errorf("value of pair %d: %w", i, err)
		}
		fields[i] = escapeSeparators.Replace(name) + "=" + escapeSeparators.Replace(value)
	}
	return strings.Join(fields, "&"), nil
}

func decodePairs(body string, decode func(string) (string, error)) ([]Pair, error) {
	var pairs []Pair
	start := 0
	for field := range strings.SplitSeq(body, "&") {
		if field != "" {
			rawName, rawValue, _ := strings.Cut(field, "=")
			name, err := decode(rawName)
			if err != nil {
				return nil, addOffset(err, start)
			}
			value, err := decode(rawValue)
			if err != nil {
				return nil, addOffset(err, start+len(rawName)+len("="))
			}
			pairs = append(pairs, Pair{name, value})
		}
		start += len(field) + len("&")
	}
	return pairs, nil
}
