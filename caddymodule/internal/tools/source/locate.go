package source

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A Locator finds where a config writes its steps, which Caddy does not record.
type Locator interface {
	// Locate takes the first host of a site or "", the addresses of its server, and all its
	// trails. It returns the place of the site, and one for each trail.
	Locate(host string, listen []string, trails []survey.Trail) (site *Statement, steps []*Statement)
}

type caddyfileLocator struct {
	file        string
	byHost      map[string][]siteBlock
	namedRoutes []*Statement
}

type siteBlock struct {
	*Statement
	port string
}

// NewCaddyfileLocator takes the blocks of a Caddyfile.
func NewCaddyfileLocator(file string, blocks []*load.Line) Locator {
	l := &caddyfileLocator{file: file, byHost: map[string][]siteBlock{}}
	for _, block := range blocks {
		if len(block.Words) == 0 { // the global options
			continue
		}
		s := readStatement(block, nil)
		if strings.HasPrefix(s.Name(), "&(") {
			l.namedRoutes = append(l.namedRoutes, s)
			continue
		}
		for _, key := range s.Words {
			address, _ := httpcaddyfile.ParseAddress(key) // the config has been loaded
			if address = address.Normalize(); address.Scheme == "http" {
				address.Port = cmp.Or(address.Port, "80")
			}
			l.byHost[address.Host] = append(l.byHost[address.Host], siteBlock{s, cmp.Or(address.Port, "443")})
		}
	}
	return l
}

// Locate pairs each step with the directive whose name and matchers are most like its own.
// Caddy's sort keeps the order of those that are alike.
func (l *caddyfileLocator) Locate(host string, listen []string, trails []survey.Trail) (site *Statement, steps []*Statement) {
	blocks := l.blocksOf(host, listen)
	if site = (&Statement{File: l.file, Words: []string{host}}); len(blocks) > 0 {
		site = blocks[0]
	}
	var candidates []candidate
	for _, block := range slices.Concat(blocks, l.namedRoutes) {
		candidates = appendCandidates(candidates, block, likeness{})
	}
	seen := map[string]int{}
	for _, t := range trails {
		own, directives := likenessOf(t), survey.Directives(t.Step)
		best, least := []*Statement{site}, math.MaxInt
		for _, c := range candidates {
			distance := own.distance(c.likeness)
			if !slices.Contains(directives, c.Name()) {
				distance += otherDirective
			}
			if distance < least {
				best, least = nil, distance
			}
			if distance == least {
				best = append(best, c.Statement)
			}
		}
		key := fmt.Sprint(directives, own)
		steps = append(steps, best[seen[key]%len(best)])
		seen[key]++
	}
	return site, steps
}

// otherDirective is the distance for another name, as a plugin's directive may have.
const otherDirective = 1000

func (l *caddyfileLocator) blocksOf(host string, listen []string) []*Statement {
	var onPort, others []*Statement
	for _, block := range l.byHost[strings.ToLower(host)] {
		if slices.ContainsFunc(listen, func(address string) bool { return strings.HasSuffix(address, ":"+block.port) }) {
			onPort = append(onPort, block.Statement)
		} else {
			others = append(others, block.Statement)
		}
	}
	if onPort == nil { // http_port or https_port has moved it
		return slices.Compact(others)
	}
	return slices.Compact(onPort)
}

// A likeness is what a directive and its step have in common, with the blocks or routes around them.
type likeness struct {
	// words are a step's patterns and hosts, and all words of a directive's matchers.
	words    []string
	matchers int
}

type candidate struct {
	*Statement
	likeness
}

func appendCandidates(candidates []candidate, block *Statement, outer likeness) []candidate {
	for _, s := range block.Block {
		if s.Name() == "handle_errors" || strings.HasPrefix(s.Name(), "@") {
			continue
		}
		own := likeness{slices.Clone(outer.words), outer.matchers}
		if token := s.matcherToken(); token != "" && token != "*" {
			own.words, own.matchers = append(own.words, strings.ToLower(token)), own.matchers+1
		}
		for _, line := range s.matcherLines() {
			for _, word := range line.Words {
				own.words = append(own.words, strings.ToLower(word))
			}
		}
		if candidates = append(candidates, candidate{s, own}); s.IsExclusive() || s.KeepsOrder() {
			candidates = appendCandidates(candidates, s, own)
		}
	}
	return candidates
}

func likenessOf(t survey.Trail) (l likeness) {
	for _, r := range t.Routes {
		if len(r.Sets) == 0 || r.IsTopLevel() && r.Source.Terminal { // that is the site's address
			continue
		}
		l.words, l.matchers = append(l.words, r.Hosts...), l.matchers+1
		for _, p := range r.Patterns {
			l.words = append(l.words, strings.ToLower(p.Text))
		}
	}
	return l
}

func (l likeness) distance(directive likeness) int {
	distance := max(l.matchers-directive.matchers, directive.matchers-l.matchers)
	for _, word := range l.words {
		if !slices.Contains(directive.words, word) {
			distance += 2
		}
	}
	for _, word := range directive.words {
		if strings.IndexAny(word, "/*^") == 0 && !slices.Contains(l.words, word) {
			distance++
		}
	}
	return distance
}
