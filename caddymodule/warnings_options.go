package caddymodule

import (
	"reflect"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// loosenings returns the options by which h would let through what other does not,
// as a Caddyfile has them. They have no effect on a request that meets both.
func (h *Handler) loosenings(other *Handler) (names []string) {
	switch {
	case enforces(h) && !enforces(other):
		return nil
	case !enforces(h) && enforces(other):
		if h.hasMoreToReport(other) {
			return nil // it is a trial of stricter options
		}
		return []string{"mode report"}
	}
	if h.Guard.Disabled && !other.Guard.Disabled {
		names = append(names, "guard off")
	}
	if len(h.preserve) > 0 && len(other.preserve) == 0 {
		names = append(names, "preserve")
	}
	if h.hasNarrowerBackend(other) {
		names = append(names, "backend")
	}
	for _, name := range h.LiteralNames {
		parsed, _ := reading.Parse(string(name)) // Provision has validated it
		if other.minds(parsed) {
			names = append(names, "literal "+string(name))
		}
	}
	return append(names, keptAgainst(&h.Policy, &other.Policy)...)
}

// minds reports whether h may refuse or widen a request for a reading or an alias.
func (h *Handler) minds(name reading.Names) bool {
	canHideDots := name.AsLiteral() != normalize.Literal{}
	isInEffect := canHideDots || !h.Guard.Disabled
	return isInEffect && !h.Options().Habits().Lacks.Has(name)
}

func (h *Handler) hasNarrowerBackend(other *Handler) bool {
	if len(h.Backend) == 0 || other.Guard.Disabled {
		return false
	}
	own, theirs := reading.HabitsOf(h.Backend...), other.Options().Habits()
	takesFewerFormats := theirs.TakesAnyFormat && !own.TakesAnyFormat && other.minds(reading.FormatSuffix)
	return own.Lacks&^theirs.Lacks != 0 || takesFewerFormats
}

// hasMoreToReport is true if h may object to a request that other has let through.
func (h *Handler) hasMoreToReport(other *Handler) bool {
	isDefault := reflect.DeepEqual(h.Policy, normalize.Policy{})
	hasOwnPolicy := !isDefault && !reflect.DeepEqual(h.Policy, other.Policy)
	hasOwnCharset := h.CharsetName != "" && h.CharsetName != other.CharsetName
	preservesLess := len(h.preserve) == 0 && len(other.preserve) > 0
	return hasOwnPolicy || hasOwnCharset || preservesLess || h.guardsMore(other)
}

func (h *Handler) guardsMore(other *Handler) bool {
	own, theirs := h.Options().Habits(), other.Options().Habits()
	if h.Guard.Disabled {
		return (theirs.Lacks &^ own.Lacks).AsLiteral() != normalize.Literal{}
	}
	hasMoreNames := theirs.Lacks&^own.Lacks != 0
	takesMoreFormats := own.TakesAnyFormat && !theirs.TakesAnyFormat
	hasMorePatterns := !every(h.Guard.Patterns, func(pattern string) bool { return slices.Contains(other.Guard.Patterns, pattern) })
	return other.Guard.Disabled || hasMoreNames || takesMoreFormats || hasMorePatterns
}

// keptAgainst returns the options that own sets to leave a spelling alone, and other to change or refuse it.
func keptAgainst(own, other *normalize.Policy) []string {
	return slices.Concat(
		ifOverruled("encoded_slash", normalize.EncodedSlashKeep, own.EncodedSlash, other.EncodedSlash),
		ifOverruled("backslash", normalize.BackslashEncode, own.Backslash, other.Backslash),
		ifOverruled("path_params", normalize.PathParamsKeep, own.PathParams, other.PathParams),
		ifOverruled("double_slash", normalize.DoubleSlashKeep, own.DoubleSlash, other.DoubleSlash),
		ifOverruled("double_encoding", normalize.DoubleEncodingKeep, own.DoubleEncoding, other.DoubleEncoding),
		ifOverruled("invalid_utf8", normalize.InvalidUTF8Keep, own.InvalidUTF8, other.InvalidUTF8),
		ifOverruled("unicode", normalize.UnicodeKeep, own.Unicode, other.Unicode),
		ifOverruled("letter_case", normalize.LetterCaseKeep, own.LetterCase, other.LetterCase),
		ifOverruled("trailing_slash", normalize.TrailingSlashKeep, own.TrailingSlash, other.TrailingSlash),
		ifOverruled("plus", normalize.PlusKeep, own.Query.Plus, other.Query.Plus),
		ifOverruled("semicolon", normalize.SemicolonKeep, own.Query.Semicolon, other.Query.Semicolon),
		ifOverruled("duplicates", normalize.DuplicatesKeep, own.Query.Duplicates, other.Query.Duplicates),
	)
}

// ifOverruled takes the value that leaves a spelling alone, which is also the default.
// An option that own does not set is no attempt at anything.
func ifOverruled[Choice ~string](option string, keep, own, other Choice) []string {
	if own != keep || other == keep || other == "" {
		return nil
	}
	return []string{option + " " + string(keep)}
}
