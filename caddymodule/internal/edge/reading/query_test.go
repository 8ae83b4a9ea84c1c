package reading_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

func TestReadingsOfAQuery(t *testing.T) {
	for query, want := range map[string][]string{
		"a=1.2&b%5B%5D=+": {"a=1.2&b%5B%5D=+"},
		"a;b=%":           {"a%3Bb=%25", "a&b=%25 query_semicolon"},
		"a.b=1":           {"a.b=1", "a.b=1&a_b=1 query_names"},
		"+%20a+b=%2F":     {"+%20a+b=%2F", "+%20a+b=%2F&a_b=%2F query_names"},
		"a%00x=1":         {"a%00x=1", "a%00x=1&a=1 query_names"},
		"a[b.c":           {"a%5Bb.c", "a%5Bb.c&a_b_c= query_names"},
		"a.b[c.d]=1":      {"a.b%5Bc.d%5D=1", "a.b%5Bc.d%5D=1&a_b%5Bc.d%5D=1 query_names"},
		"x=1;+a=1":        {"x=1%3B+a=1", "x=1&+a=1 query_semicolon", "x=1&+a=1&a=1 query_semicolon,query_names"},
	} {
		readings, _ := reading.OfQuery(query, 0)
		var got []string
		for _, r := range readings {
			got = append(got, strings.TrimSpace(r.Text+" "+r.Names.String()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has %q, want %q", query, got, want)
		}
		if literal, _ := reading.OfQuery(query, reading.QueryNames|reading.QuerySemicolon); len(literal) != 1 {
			t.Errorf("%q taken as written has %v", query, literal)
		}
	}
}

// Caddy's matcher would parse none of it, and so agree with anything.
func TestAQueryThatRenamingMakesTooLong(t *testing.T) {
	if _, tooMany := reading.OfQuery(strings.Repeat("a.b&", 6000), 0); !tooMany {
		t.Error("its readings are taken to be complete")
	}
}
