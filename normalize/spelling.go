package normalize

import "github.com/caddynormalizeurl/caddy-normalize-url/codec"

// A spelling says how each byte is written in one place of a target.
type spelling struct {
	literal codec.Set
	// keepEscapes leaves valid escapes as they were sent.
	keepEscapes bool
	// keepEscapedDots leaves %2E as it was sent, for a later pass to judge.
	keepEscapedDots bool
	// isPath refuses a stray % and NUL, which a query may hold.
	isPath bool
}

var (
	pathSpelling   = spelling{literal: codec.Path.Literal(), isPath: true}
	querySpelling  = spelling{literal: codec.Query.Literal()}
	signedSpelling = spelling{literal: codec.Query.Literal(), keepEscapes: true}
)

// respell gives each byte of text[from:to] its one spelling. After it, every %
// starts an escape, which later passes rely on.
func (e *editor) respell(s *spelling, from, to int) error {
	text := e.text[:to]
	for i := from; i < to; {
		if s.literal.Contains(text[i]) {
			i++
			continue
		}
		b, escaped := codec.Unescape(text[i:])
		if !escaped {
			if err := e.escapeRaw(s, i); err != nil {
				return err
			}
			i++
			continue
		}
		switch end := i + codec.EscapeLen; {
		case b == 0 && s.isPath:
			return &Refusal{RuleNUL}
		case s.keepEscapes, s.keepEscapedDots && b == '.':
		case codec.Unreserved.Contains(b):
			e.cut(RuleUnreserved, i, end)
			e.out = append(e.out, b)
		case text[i+1] >= 'a' || text[i+2] >= 'a':
			// Text beyond ASCII is escape after escape, which is much cheaper as one edit.
			run := text[end:][:uppercaseNonASCII(text[end:])]
			e.replace(RuleHexCase, i, end+len(run), codec.Escape(b))
			e.out = append(e.out, run...)
			i += len(run)
		}
		i += codec.EscapeLen
	}
	return nil
}

func (e *editor) escapeRaw(s *spelling, i int) error {
	b := e.text[i]
	rule := RuleIllegalByte
	switch {
	case b == '%' && s.isPath:
		return &Refusal{RuleBadEscape}
	case b == 0 && s.isPath:
		return &Refusal{RuleNUL}
	case b == '%':
		rule = RuleStrayPercent
	case codec.Reserved.Contains(b):
		rule = RuleReserved
	}
	e.replace(rule, i, i+1, codec.Escape(b))
	return nil
}

// byteAt returns the byte that is spelled at text[i], and where the next starts.
func (e *editor) byteAt(i int) (b byte, next int) {
	if b, escaped := codec.Unescape(e.text[i:]); escaped {
		return b, i + codec.EscapeLen
	}
	return e.text[i], i + 1
}

// uppercaseNonASCII uppercases, in place, the run of escaped bytes beyond ASCII
// that text starts with, and returns the length of that run.
func uppercaseNonASCII(text []byte) int {
	i := 0
	for ; i+2 < len(text) && text[i] == '%'; i += codec.EscapeLen {
		high, low := upperHex[text[i+1]], upperHex[text[i+2]]
		if high < '8' || low == 0 {
			break
		}
		text[i+1], text[i+2] = high, low
	}
	return i
}

// upperHex maps each hex digit to its upper case, and all other bytes to 0.
var upperHex = func() (digits [256]byte) {
	const lower, upper = "0123456789abcdef", "0123456789ABCDEF"
	for i := range len(upper) {
		digits[lower[i]] = upper[i]
		digits[upper[i]] = upper[i]
	}
	return digits
}()
