package check_test

import (
	"fmt"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

func benchmarkCheck(b *testing.B, config string, leastRules int) {
	file := testbed.WriteFile(b, b.TempDir(), "Caddyfile", testbed.Lines(config))
	for b.Loop() {
		if rules := checked(b, file).Rules; len(rules) < leastRules {
			b.Fatalf("got %d rules", len(rules))
		}
	}
}

// Every other site has the directive, where each spelling has to be served. The others get a fix, which has to be tried.
func BenchmarkCheck1000Sites(b *testing.B) {
	const rules = "@hidden path /.git/* *.sql /metrics | respond @hidden 404 | basic_auth /admin/* { u HASH } | " +
		"handle /static/* { file_server } | reverse_proxy app:80"
	benchmarkCheck(b, testbed.Numbered(500, "a#.test { "+rules+" } | b#.test { normalize_url | "+rules+" }"), 2000)
}

func BenchmarkCheckRules(b *testing.B) {
	for _, shape := range []struct{ name, directive, rule string }{
		{"open", "", "respond /area#/* 403"},
		{"holding", "normalize_url", "respond /area#/* 403"},
		{"blocks", "normalize_url", "handle /area#/* { respond /area#/admin/* 403 | reverse_proxy app#:80 }"},
		{"regexps", "normalize_url", "@m# path_regexp ^/area#/(a|b) | respond @m# 403"},
		{"hosts", "normalize_url", "@h# host h#.test | handle @h# { respond /admin/* 403 | reverse_proxy app#:80 }"},
		{"dead", "handle { reverse_proxy app:80 }", "respond /area#/* 403"},
	} {
		for _, n := range []int{100, 1000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				benchmarkCheck(b, "*.test { "+shape.directive+" | "+testbed.Numbered(n, shape.rule)+"reverse_proxy app:80 }", n)
			})
		}
	}
}

func BenchmarkCheckOneMatcher(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			benchmarkCheck(b, "a.test { normalize_url | @m { "+testbed.Numbered(n, "path /area#/*")+"} | respond @m 403 | reverse_proxy app:80 }", 1)
		})
	}
}

func BenchmarkCheckNamedRoutes(b *testing.B) {
	for _, shape := range []struct{ name, invokes string }{
		{"always", "invoke r#+1 | invoke r#+1"},
		{"by_path", "invoke /a* r#+1 | invoke /b* r#+1"},
	} {
		for _, levels := range []int{10, 20, 40} {
			b.Run(fmt.Sprint(shape.name, "/", levels), func(b *testing.B) {
				benchmarkCheck(b, doublingRoutes(levels, shape.invokes), levels)
			})
		}
	}
}

func doublingRoutes(levels int, invokes string) string {
	return testbed.Numbered(levels, "&(r#) { respond /area#/* 403 | "+invokes+" }") +
		fmt.Sprintf("&(r%d) { respond /last/* 403 } | a.test { normalize_url | invoke r0 | reverse_proxy app:80 }", levels)
}

// With a walk for each of the 2^30 ways, this would not end.
func TestCheckOfNamedRoutesThatEachInvokeTheNextTwice(t *testing.T) {
	out := checked(t, testbed.WriteFile(t, t.TempDir(), "Caddyfile", testbed.Lines(doublingRoutes(30, "invoke r#+1 | invoke r#+1"))))
	if len(out.Rules) != 31 || len(out.Findings) != 0 {
		t.Errorf("got %#v", out)
	}
}
