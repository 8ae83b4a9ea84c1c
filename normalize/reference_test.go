package normalize_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// This file is the rules again, as slow and as obvious as they can be written,
// and with none of the product's tables.

const (
	unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"
	inSegment  = "!$&'()*+,;=:@"
)

var escapePattern = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// A reference holds the rules that have rewritten a target, and the first that refused it.
type reference struct {
	normalize.Policy
	rules   normalize.Rules
	refusal error
}

// slowNormalize takes a target that starts with a slash.
func slowNormalize(policy normalize.Policy, target string) (normalize.Result, error) {
	r := reference{Policy: policy}
	path, query, hasQuery := strings.Cut(target, "?")
	r.refuse(strings.Count(query, "&")+1 > 10_000, normalize.RuleTooManyParams)
	target = r.path(path)
	if hasQuery {
		if pairs := r.query(strings.Split(query, "&")); len(pairs) > 0 {
			target += "?" + strings.Join(pairs, "&")
		}
	}
	if r.refusal != nil {
		return normalize.Result{}, r.refusal
	}
	return normalize.Result{Target: target, Rules: r.rules}, nil
}

func (r *reference) refuse(when bool, rule normalize.Rule) {
	if when && r.refusal == nil {
		r.refusal = &normalize.Refusal{Rule: rule}
	}
}

func (r *reference) change(when bool, rule normalize.Rule, before, after string) string {
	if !when || before == after {
		return before
	}
	r.rules = r.rules.With(rule)
	return after
}

// tokens splits s into escapes and single bytes.
func tokens(s string) (all []string) {
	for s != "" {
		size := 1
		if s[0] == '%' && escapePattern.MatchString(s[:min(3, len(s))]) {
			size = 3
		}
		all = append(all, s[:size])
		s = s[size:]
	}
	return all
}

func decode(s string) string {
	return escapePattern.ReplaceAllStringFunc(s, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	})
}

func escapeWhere(s string, escaped func(b string) bool) (result string) {
	for i := range len(s) {
		if escaped(s[i : i+1]) {
			result += fmt.Sprintf("%%%02X", s[i])
		} else {
			result += s[i : i+1]
		}
	}
	return result
}

func escapeData(s string) string {
	return escapeWhere(s, func(b string) bool { return !strings.Contains(unreserved, b) })
}

func (r *reference) escapeReserved(s, chars string) string {
	return r.change(true, normalize.RuleReserved, s, escapeWhere(s, func(b string) bool { return strings.Contains(chars, b) }))
}

func (r *reference) spell(s string, isPath, isSigned bool) (result string) {
	for _, token := range tokens(s) {
		r.refuse(isPath && token == "%", normalize.RuleBadEscape)
		r.refuse(isPath && decode(token) == "\x00", normalize.RuleNUL)
		switch {
		case isPath && r.EncodedDot == "keep" && decode(token) == ".":
			result += token
		case len(token) == 3 && strings.Contains(unreserved, decode(token)):
			result += r.change(!isSigned, normalize.RuleUnreserved, token, decode(token))
		case len(token) == 3:
			result += r.change(!isSigned, normalize.RuleHexCase, token, strings.ToUpper(token))
		case token == "%":
			result += r.change(true, normalize.RuleStrayPercent, token, "%25")
		case strings.ContainsAny(token, "#[]"):
			result += r.escapeReserved(token, token)
		default:
			legal := strings.ContainsAny(token, unreserved+inSegment+"/?")
			result += r.change(!legal, normalize.RuleIllegalByte, token, escapeData(token))
		}
	}
	return result
}

// transcode decodes s as a whole, and then gives each ASCII character back its spelling.
func (r *reference) transcode(s string) (result string) {
	text, err := r.Charset.Decode(decode(s))
	r.refuse(err != nil, normalize.RuleCharset)
	rest := tokens(s)
	for text != "" {
		size := 1
		char, err := r.Charset.Decode(decode(rest[0]))
		for ; err != nil; size++ {
			char, err = r.Charset.Decode(decode(strings.Join(rest[:size+1], "")))
		}
		if decode(rest[0])[0] < utf8.RuneSelf {
			result += rest[0]
		} else {
			result += escapeData(char)
			r.rules = r.rules.With(normalize.RuleCharset)
		}
		rest = rest[size:]
		text = text[len(char):]
	}
	return result
}

var nonASCIIRun = regexp.MustCompile(`(%[0-7].|[^%])(%[89A-F].)+`)

func slowNFC(path string) string {
	return nonASCIIRun.ReplaceAllStringFunc(path, func(piece string) string {
		text := decode(piece)
		first := tokens(piece)[0]
		composed := norm.NFC.String(text)
		if !utf8.ValidString(text) || strings.Count(composed, "\u034F") > strings.Count(text, "\u034F") {
			return piece
		}
		if rest, survives := strings.CutPrefix(composed, text[:1]); survives {
			return first + escapeData(rest)
		}
		return escapeData(composed)
	})
}

// removeDotSegments is the loop of RFC 3986, section 5.2.4, for a path that starts with a slash.
func removeDotSegments(in string) (out string) {
	for in != "" {
		segment, _, more := strings.Cut(in[1:], "/")
		in = in[1+len(segment):]
		switch segment {
		case "..":
			out = out[:max(0, strings.LastIndex(out, "/"))]
			fallthrough
		case ".":
			if !more {
				in = "/"
			}
		default:
			out += "/" + segment
		}
	}
	return out
}

var (
	doubleEscape = regexp.MustCompile(`%25[[:xdigit:]]{2}`)
	pathParam    = regexp.MustCompile(`;[^/]*`)
	slashRun     = regexp.MustCompile(`/+`)
	leadingDots  = regexp.MustCompile(`/(\.|%2[eE])+`)
	segmentStart = regexp.MustCompile(`/[^/;]*`)
)

// hidesParent plays a chain of back ends, and looks for .. after each of them.
func hidesParent(path string, literal normalize.Literal) bool {
	segments := strings.Split(path, "/")
	decodings := 4
	if literal.DoubleEncoding {
		decodings = 1
	}
	separates := map[rune]bool{'/': !literal.EncodedSlash, '\\': !literal.Backslash}
	for range decodings {
		var next []string
		for _, segment := range segments {
			segment = decode(segment)
			if !literal.LineFeed {
				segment = strings.ReplaceAll(segment, "\n", "")
			}
			next = append(next, strings.FieldsFunc(segment, func(c rune) bool { return separates[c] })...)
		}
		segments = next
		for _, segment := range segments {
			losesParams := strings.HasPrefix(segment, "..;") && !literal.PathParams
			if segment == ".." || losesParams {
				return true
			}
		}
	}
	return false
}

func (r *reference) path(p string) string {
	p = r.spell(p, true, false)
	if r.Charset != nil && !utf8.ValidString(decode(p)) {
		p = r.transcode(p)
	}
	p = r.change(r.Unicode == "nfc", normalize.RuleUnicode, p, slowNFC(p))
	r.refuse(r.InvalidUTF8 == "reject" && !utf8.ValidString(decode(p)), normalize.RuleInvalidUTF8)
	r.refuse(r.DoubleEncoding == "reject" && doubleEscape.MatchString(p), normalize.RuleDoubleEncoding)
	r.refuse(r.EncodedSlash == "reject" && strings.Contains(p, "%2F"), normalize.RuleEncodedSlash)
	p = r.change(r.EncodedSlash == "decode", normalize.RuleEncodedSlash, p, strings.ReplaceAll(p, "%2F", "/"))
	r.refuse(r.Backslash == "reject" && strings.Contains(p, "%5C"), normalize.RuleBackslash)
	p = r.change(r.Backslash == "slash", normalize.RuleBackslash, p, strings.ReplaceAll(p, "%5C", "/"))
	r.refuse(r.PathParams == "reject" && strings.Contains(p, ";"), normalize.RulePathParams)
	p = r.change(r.PathParams == "strip", normalize.RulePathParams, p, pathParam.ReplaceAllString(p, ""))
	r.refuse(r.DoubleSlash == "reject" && strings.Contains(p, "//"), normalize.RuleDoubleSlash)
	p = r.change(r.DoubleSlash == "merge", normalize.RuleDoubleSlash, p, slashRun.ReplaceAllString(p, "/"))
	if r.refusal != nil {
		return ""
	}
	p = r.change(true, normalize.RuleUnreserved, p, leadingDots.ReplaceAllStringFunc(p, decode))
	p = r.change(true, normalize.RuleHexCase, p, strings.ReplaceAll(p, "%2e", "%2E"))
	p = r.change(true, normalize.RuleDotSegment, p, removeDotSegments(p))
	p = r.change(true, normalize.RuleLeadingSlashes, p, "/"+strings.TrimLeft(p, "/"))
	r.refuse(hidesParent(p, r.Literal), normalize.RuleHiddenDotSegment)
	p = r.change(r.LetterCase == "lower", normalize.RuleLetterCase, p, escapePattern.ReplaceAllStringFunc(strings.ToLower(p), strings.ToUpper))
	p = r.change(r.Unicode == "nfc", normalize.RuleUnicode, p, slowNFC(p))
	last := decode(p[strings.LastIndex(p, "/")+1:])
	p = r.change(r.TrailingSlash == "add" && last != "" && !strings.Contains(last, "."), normalize.RuleTrailingSlash, p, p+"/")
	p = r.change(r.TrailingSlash == "remove", normalize.RuleTrailingSlash, p, "/"+strings.Trim(p, "/"))
	if r.EncodeReserved == "all" {
		p = segmentStart.ReplaceAllStringFunc(p, func(s string) string { return r.escapeReserved(s, inSegment) })
	}
	return p
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return decode(strings.ReplaceAll(name, "+", " "))
}

func isSigned(pairs []string) bool {
	return slices.ContainsFunc(pairs, func(pair string) bool { return nameOf(pair) == "SigAlg" && strings.Contains(pair, "=") })
}

func (r *reference) query(pairs []string) []string {
	// Each pair is the part that may be respelled, and a signed value, if any.
	open := slices.Clone(pairs)
	signed := make([]string, len(pairs))
	for i, pair := range pairs {
		name, value, hasValue := strings.Cut(pair, "=")
		if hasValue && isSigned(pairs) && slices.Contains([]string{"SAMLRequest", "SAMLResponse", "RelayState", "SigAlg"}, nameOf(pair)) {
			open[i] = name + "="
			signed[i] = r.spell(value, false, true)
		}
		open[i] = r.spell(open[i], false, false)
	}
	legacy := r.Charset != nil && !utf8.ValidString(decode(strings.Join(open, "&")))
	for i := 0; legacy && i < len(open); i++ {
		open[i] = r.transcode(open[i])
	}
	for i := range open {
		r.refuse(r.InvalidUTF8 == "reject" && !utf8.ValidString(decode(open[i]+signed[i])), normalize.RuleInvalidUTF8)
	}
	for i, s := range open {
		r.refuse(r.Query.Semicolon == "reject" && strings.Contains(s+signed[i], ";"), normalize.RuleQuerySemicolon)
		s = r.change(r.Query.Semicolon == "encode", normalize.RuleQuerySemicolon, s, strings.ReplaceAll(s, ";", "%3B"))
		s = r.change(r.Query.Plus == "space", normalize.RuleQueryPlus, s, strings.ReplaceAll(s, "+", "%20"))
		if !strings.Contains(s+signed[i], ";") {
			s = r.escapeField(s)
		}
		open[i] = s + signed[i]
	}
	open = r.filter(open)
	if isSigned(pairs) && !isSigned(open) {
		return r.query(open)
	}
	return open
}

func (r *reference) escapeField(pair string) string {
	const data = ":/?@=!$'()*"
	name, value, hasValue := strings.Cut(pair, "=")
	switch {
	case !hasValue || strings.ContainsAny(name, "/?"):
		return pair
	case r.EncodeReserved == "query":
		return name + "=" + r.escapeReserved(value, data)
	case r.EncodeReserved == "all":
		return r.escapeReserved(name, data+",") + "=" + r.escapeReserved(value, data+",")
	}
	return pair
}

func matchesAny(patterns []string, name string) bool {
	// Hex keeps the regexp from reading the name as UTF-8.
	hex := func(s string) string { return escapeWhere(s, func(string) bool { return true }) }
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(hex(pattern), "%2A", ".*") + "$").MatchString(hex(name))
	})
}

func (r *reference) filter(pairs []string) []string {
	drop := func(rule normalize.Rule, dropped func(i int, pair string) bool) {
		var kept []string
		for i, pair := range pairs {
			if dropped(i, pair) {
				r.rules = r.rules.With(rule)
			} else {
				kept = append(kept, pair)
			}
		}
		pairs = kept
	}
	repeats := func(pair string, others []string) bool {
		return pair != "" && !strings.HasSuffix(nameOf(pair), "[]") &&
			slices.ContainsFunc(others, func(other string) bool { return other != "" && nameOf(other) == nameOf(pair) })
	}
	q := r.Query
	drop(normalize.RuleQueryDrop, func(_ int, pair string) bool { return matchesAny(q.Drop, nameOf(pair)) })
	drop(normalize.RuleQueryAllow, func(_ int, pair string) bool { return q.Allow != nil && !matchesAny(q.Allow, nameOf(pair)) })
	drop(normalize.RuleQueryDropEmpty, func(_ int, pair string) bool { return q.DropEmpty && pair == "" })
	drop(normalize.RuleQueryDuplicates, func(i int, pair string) bool {
		r.refuse(q.Duplicates == "reject" && repeats(pair, pairs[:i]), normalize.RuleQueryDuplicates)
		if q.Duplicates == "first" {
			return repeats(pair, pairs[:i])
		}
		return q.Duplicates == "last" && repeats(pair, pairs[i+1:])
	})
	byName := func(a, b string) int { return strings.Compare(nameOf(a), nameOf(b)) }
	if q.Sort && !slices.IsSortedFunc(pairs, byName) {
		slices.SortStableFunc(pairs, byName)
		r.rules = r.rules.With(normalize.RuleQuerySort)
	}
	return pairs
}
