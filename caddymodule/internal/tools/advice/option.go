package advice

// The remedies that change the options of the directive.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// byBackend names the platforms that lack the alias, unless the operator has named theirs.
func (b *bench) byBackend(c *outcome.Conflict) []Remedy {
	if !slices.ContainsFunc(b.directives, func(o *options.Options) bool { return o.Backend == nil }) {
		return nil
	}
	candidates := reading.Platforms
	if b.stock.End != nil && b.stock.End.FastCGI {
		candidates = []reading.Platform{reading.PHP}
	}
	var fitting []string
	for _, platform := range candidates {
		adjust := func(o *options.Options) {
			if o.Backend == nil {
				o.Backend = []reading.Platform{platform}
			}
		}
		if reading.HabitsOf(platform).Lacks.Has(c.Names) && b.tryOptions(adjust) == nil {
			fitting = append(fitting, string(platform))
		}
	}
	if fitting == nil {
		return nil
	}
	fix := "backend " + fitting[0]
	text := fmt.Sprintf("if this site's back ends run on %s, name their platform in %s, as in `%s`", either(fitting), b.where(), fix)
	return []Remedy{{Text: text, Fix: fix}}
}

// habits complete "if your back end does not …".
var habits = map[reading.Names]string{
	reading.EncodedSlash:    "split a path at %2F",
	reading.Backslash:       "split a path at a backslash",
	reading.PathParams:      "cut a segment at ; or %3B",
	reading.DoubleSlash:     "merge slashes",
	reading.QuerySemicolon:  "split a query at ;",
	reading.DoubleEncoding:  "decode a path twice",
	reading.LineFeed:        "ignore a line feed",
	reading.QueryNames:      "rename parameters as PHP does",
	reading.PageData:        "serve the data of a page at a path of its own",
	reading.DirectoryIndex:  "run the index.php of a directory",
	reading.FrontController: "route by what follows index.php",
	reading.PathInfo:        "run a PHP script for the paths below it",
	reading.TrailingSlash:   "ignore a trailing slash",
	reading.FormatSuffix:    "take a suffix such as .json for a format",
	reading.LetterCase:      "ignore letter case",
}

func (b *bench) byLiteral() []Remedy {
	names := b.fewestLiterals()
	if names == 0 {
		return nil
	}
	var lacks, conditions []string
	for _, name := range each(names &^ reading.Reparsed) {
		lacks = append(lacks, habits[name])
	}
	if lacks != nil {
		conditions = append(conditions, "your back end does not "+either(lacks))
	}
	if names.Has(reading.Reparsed) {
		conditions = append(conditions, "any client may steer what the site's rewrites and redirects make, past its rules or to another host")
	}
	fix := "literal " + strings.Join(names.List(), " ")
	return []Remedy{{Text: fmt.Sprintf("if %s, add `%s` to %s", strings.Join(conditions, ", and "), fix, b.where()), Fix: fix}}
}

// maxLiteralTries covers all sets of six names.
const maxLiteralTries = 64

// fewestLiterals searches by breadth. A set that is not enough grows by each name for which the request is still stopped.
func (b *bench) fewestLiterals() reading.Names {
	present := reading.Optional
	for _, o := range b.directives {
		present &= o.Habits().Lacks
	}
	var queue []reading.Names
	grow := func(set reading.Names, stopped *audit.Passage) {
		for _, name := range each(namesBehind(stopped) &^ present &^ set) {
			if !slices.Contains(queue, set|name) {
				queue = append(queue, set|name)
			}
		}
	}
	grow(0, b.now)
	for i := 0; i < min(len(queue), maxLiteralTries); i++ {
		set := queue[i]
		stopped := b.tryOptions(func(o *options.Options) {
			for _, name := range set.List() {
				o.LiteralNames = append(o.LiteralNames, options.LiteralName(name))
			}
		})
		if stopped == nil {
			return set
		}
		grow(set, stopped)
	}
	return 0
}

// namesBehind returns the readings and aliases without which a request might not be stopped as it is.
func namesBehind(p *audit.Passage) (names reading.Names) {
	if p.Cause == nil {
		return 0
	}
	hiding := p.Request.Target
	if c := p.Cause.Conflict; c != nil {
		names = c.Names
		hiding = c.Other
	}
	if p.Cause.Rules.Has(normalize.RuleHiddenDotSegment) {
		path, _, _ := strings.Cut(hiding, "?")
		for _, r := range reading.OfPath(path, 0).All {
			names |= r.Names
		}
	}
	return names
}

// each returns those of the names that `literal` takes, one by one.
func each(names reading.Names) (list []reading.Names) {
	for name := reading.Names(1); name.Has(reading.Optional); name <<= 1 {
		if names.Has(name) {
			list = append(list, name)
		}
	}
	return list
}

// settlements make Caddy and the back end agree on what a reading keeps as data. `encoded_slash decode`
// would too, but a back end that is sent %2F at all, as Gitea, GitLab and npm are, needs it as it is.
var settlements = []struct {
	name   reading.Names
	text   string
	fix    string
	adjust func(*options.Options)
}{{
	reading.DoubleSlash, "if every // may reach your back end as one slash, add `double_slash merge` to ", "double_slash merge",
	func(o *options.Options) { o.DoubleSlash = normalize.DoubleSlashMerge },
}, {
	reading.QuerySemicolon, "if a ; in the query may reach your back end as %3B, add `semicolon encode` to the query block of ", "query {\nsemicolon encode\n}",
	func(o *options.Options) { o.Query.Semicolon = normalize.SemicolonEncode },
}}

func (b *bench) bySettling(c *outcome.Conflict) (remedies []Remedy) {
	for _, s := range settlements {
		if c.Names.Has(s.name) && b.tryOptions(s.adjust) == nil {
			remedies = append(remedies, Remedy{Text: s.text + b.where(), Fix: s.fix})
		}
	}
	return remedies
}
