package testbed

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

// SiteCount is how many sites a property test generates.
var SiteCount = flag.Uint64("sites", 150, "how many sites the property tests generate")

// RequestsPerSite is how many requests it sends to each.
const RequestsPerSite = 120

var corpus = flag.String("corpus", "", "file with one target a line, for the plain requests of the benchmarks")

// PlainTargets returns the targets of ordinary requests for a benchmark.
func PlainTargets(t testing.TB) []string {
	t.Helper()
	if *corpus != "" {
		return strings.Fields(ReadFile(t, *corpus))
	}
	return []string{"/", "/blog/2026/caf%C3%A9.html?page=2", "/images/Logo.png", "/static/app.min.js", "/api/v1/users/42", "/files/server.log.html"}
}

// Numbered joins n copies of text, each with its number for the #.
func Numbered(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("#+1", fmt.Sprint(i+1), "#", fmt.Sprint(i)).Replace(text) + "\n")
	}
	return all.String()
}
