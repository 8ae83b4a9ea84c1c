package command

import (
	"cmp"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// An advice says what an operator can do about a request that should have passed.
type advice struct {
	text string
	// fix is the lines for the block of normalize_url that the text names, if any.
	fix string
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

// settlements make Caddy and the back end agree on what a reading keeps as data.
var settlements = []struct {
	name reading.Names
	advice
}{
	{reading.EncodedSlash, advice{"if %2F may reach your back end as a slash, add `encoded_slash decode` to normalize_url", "encoded_slash decode"}},
	{reading.DoubleSlash, advice{"if // may reach your back end as one slash, add `double_slash merge` to normalize_url", "double_slash merge"}},
	{reading.QuerySemicolon, advice{
		"if a ; in the query may reach your back end as %3B, add `semicolon encode` to the query block of normalize_url", "query {\nsemicolon encode\n}",
	}},
}

// adviseOn takes the verdict that refused or widened a request, and all the rules that applied to it.
func adviseOn(cause *outcome.Verdict, rules normalize.Rules) advice {
	switch cause.Rules.First() {
	case normalize.RuleAmbiguousRoute:
		return adviseOnConflict(cause.Conflict)
	case normalize.RuleAlias:
		return adviseOnAlias(cause.Conflict, rules)
	case normalize.RuleHiddenDotSegment:
		return adviseOnDots(cause)
	case normalize.RuleBadEscape:
		return advice{text: "have the client write a percent sign as %25"}
	case normalize.RuleNUL:
		return advice{text: "have the client send binary data in the query or the body"}
	case normalize.RuleOpaqueTarget:
		return advice{text: "give a target that starts with /, or a whole URL"}
	case normalize.RuleTooManyParams:
		return advice{text: "have the client send its parameters in the body"}
	case normalize.RuleCharset:
		return advice{text: "have the client send UTF-8 or the configured charset; for binary data, remove the charset option from this route"}
	default:
		return advice{text: "have the client fix the target, or relax what refuses it: a reject option, mode reject or preserve"}
	}
}

func adviseLiteral(names reading.Names) advice {
	var lacks []string
	for name := reading.EncodedSlash; name.Has(reading.Optional); name <<= 1 {
		if names.Has(name) {
			lacks = append(lacks, habits[name])
		}
	}
	fix := "literal " + strings.Join((names&reading.Optional).List(), " ")
	return advice{"if your back end does not " + strings.Join(lacks, " or ") + ", add `" + fix + "` to normalize_url", fix}
}

func adviseOnConflict(c *outcome.Conflict) advice {
	switch {
	case c.Names.Has(reading.Canonical):
		return advice{text: "the matcher saw the target as sent; have the client send its canonical form, or have normalize_url rewrite it first: " +
			"move it out of route and handle, and keep preserve and signed from this request"}
	case c.Names.Has(reading.DotSegment):
		return advice{text: "have the client leave out the . segment, or keep preserve from this request"}
	case c.Matching == "":
		a := adviseLiteral(c.Names)
		a.text = "the target has too many readings to compare; " + a.text
		return a
	case !c.AsWritten:
		return adviseLiteral(c.Names)
	}
	var texts, fixes []string
	for _, s := range settlements {
		if c.Names.Has(s.name) {
			texts, fixes = append(texts, s.text), append(fixes, s.fix)
		}
	}
	return advice{strings.Join(texts, "; "), strings.Join(fixes, "\n")}
}

func adviseOnAlias(c *outcome.Conflict, rules normalize.Rules) advice {
	own := "to let just this path through, serve it from a route whose only matcher is " + c.Other
	// Where an option made the one path from the other, no back end has a say.
	if c.Names.Has(reading.TrailingSlash) && rules.Has(normalize.RuleTrailingSlash) || c.Names.Has(reading.LetterCase) && rules.Has(normalize.RuleLetterCase) {
		return advice{text: own}
	}
	a := adviseLiteral(c.Names)
	if !c.Names.Has(reading.LetterCase) { // a route's path has none
		a.text += "; " + own
	}
	return a
}

func adviseOnDots(cause *outcome.Verdict) advice {
	hiding := cause.Before
	if cause.Conflict != nil {
		hiding = cmp.Or(cause.Conflict.Other, hiding)
	}
	passesWith := func(literal reading.Names) bool {
		n, _ := normalize.New(normalize.Policy{Literal: literal.AsLiteral()})
		_, err := n.Normalize(hiding)
		return err == nil
	}
	if passesWith(0) && cause.Conflict != nil {
		return advice{text: "a rewrite turns the path into " + hiding + "; if that is not path traversal, make the rewrite keep whole segments"}
	}
	needed := reading.Optional
	for name := reading.EncodedSlash; name.Has(reading.Optional); name <<= 1 {
		if passesWith(needed &^ name) {
			needed &^= name
		}
	}
	if needed == 0 {
		return advice{text: "this is how path traversal looks; if the dots are data, have the client send them in the query"}
	}
	a := adviseLiteral(needed)
	a.text = "this is how path traversal looks; but " + a.text
	return a
}
