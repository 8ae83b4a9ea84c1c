package caddymodule

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

func init() {
	httpcaddyfile.RegisterHandlerDirective("normalize_url", parseCaddyfile)
	httpcaddyfile.RegisterDirectiveOrder("normalize_url", httpcaddyfile.Before, "tracing")
}

// parseCaddyfile reads the directive, whose syntax is in docs/reference.md.
func parseCaddyfile(helper httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
	p := parser{Helper: helper, handler: new(Handler)}
	h := p.handler
	q := &h.Query
	queryOptions := readers{
		"plus":       choice(p, &q.Plus),
		"semicolon":  choice(p, &q.Semicolon),
		"duplicates": choice(p, &q.Duplicates),
		"drop":       names(p, &q.Drop),
		"allow":      names(p, &q.Allow),
		"drop_empty": p.flag(&q.DropEmpty),
		"sort":       p.flag(&q.Sort),
	}
	p.Next()
	return h, p.block(readers{
		"mode":            choice(p, &h.Mode),
		"encode_reserved": choice(p, &h.EncodeReserved),
		"encoded_slash":   choice(p, &h.EncodedSlash),
		"backslash":       choice(p, &h.Backslash),
		"path_params":     choice(p, &h.PathParams),
		"double_slash":    choice(p, &h.DoubleSlash),
		"double_encoding": choice(p, &h.DoubleEncoding),
		"invalid_utf8":    choice(p, &h.InvalidUTF8),
		"unicode":         choice(p, &h.Unicode),
		"encoded_dot":     choice(p, &h.EncodedDot),
		"trailing_slash":  choice(p, &h.TrailingSlash),
		"letter_case":     choice(p, &h.LetterCase),
		"signed":          choice(p, &h.Signed),
		"backend":         names(p, &h.Backend),
		"literal":         names(p, &h.LiteralNames),
		"charset":         choice(p, &h.CharsetName),
		"preserve":        p.preserve,
		"guard":           p.guard,
		"query":           func() error { return p.block(queryOptions) },
	})
}

type parser struct {
	httpcaddyfile.Helper
	handler *Handler
}

// readers holds, by name, the functions that read the rest of an option's line.
type readers map[string]func() error

func (r readers) String() string {
	return strings.Join(slices.Sorted(maps.Keys(r)), ", ")
}

// addingUp are the options that may stand on several lines, as in a snippet and the site that imports it.
var addingUp = []string{"backend", "literal"}

func (p parser) block(known readers) error {
	blockName := p.Val()
	if p.NextArg() {
		return p.Errf("unexpected %q: the options of %s go in a block, and are %s", p.Val(), blockName, known)
	}
	seen := map[string]bool{}
	for nesting := p.Nesting(); p.NextBlock(nesting); {
		name := p.Val()
		read, isKnown := known[name]
		switch {
		case !isKnown:
			return p.Errf("unknown option %q; valid options are %s", name, known)
		case seen[name] && !slices.Contains(addingUp, name):
			return p.Errf("%s is given twice", name)
		}
		seen[name] = true
		if err := read(); err != nil {
			return err
		}
		if p.NextBlock(p.Nesting()) {
			p.Prev()
			return p.Errf("%s takes no block", name)
		}
		// Checking after each option puts the right line into the error.
		if err := p.handler.Validate(); err != nil {
			return p.WrapErr(err)
		}
	}
	return nil
}

// choice stores a missing or doubled value as a wrong one, so that the check
// which follows lists the valid values.
func choice[T ~string](p parser, value *T) func() error {
	return func() error {
		*value = T(cmp.Or(strings.Join(p.RemainingArgs(), " "), "(none)"))
		return nil
	}
}

func names[T ~string](p parser, list *[]T) func() error {
	return func() error {
		option := p.Val()
		args := p.RemainingArgs()
		if len(args) == 0 {
			return p.Errf("%s needs at least one name", option)
		}
		for _, name := range args {
			*list = append(*list, T(name))
		}
		return nil
	}
}

func (p parser) flag(on *bool) func() error {
	return func() error {
		option := p.Val()
		if p.NextArg() {
			return p.Errf("%s takes no value", option)
		}
		*on = true
		return nil
	}
}

func (p parser) preserve() error {
	set, isMatcher, err := p.MatcherToken()
	if err != nil {
		return p.WrapErr(err)
	}
	if !isMatcher || p.NextArg() {
		return p.Err("preserve needs one matcher: @name, /path or *")
	}
	if set == nil {
		set = caddy.ModuleMap{} // * matches every request
	}
	p.handler.PreserveRaw = caddyhttp.RawMatcherSets{set}
	return nil
}

func (p parser) guard() error {
	args := p.RemainingArgs()
	if len(args) == 0 {
		return p.Err("guard needs off, or path patterns")
	}
	p.handler.Guard.Disabled = slices.Contains(args, "off")
	p.handler.Guard.Patterns = slices.DeleteFunc(args, func(arg string) bool { return arg == "off" })
	return nil
}
