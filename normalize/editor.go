package normalize

import (
	"bytes"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// An editor holds the part of a target that the passes are working on. A pass
// makes its edits to text from left to right, and they take effect when it
// returns. Editors are pooled, so their buffers cost no allocation.
type editor struct {
	done   []byte // the finished start of the target
	text   []byte
	out    []byte // the edited form of text[:copied]
	copied int
	edited bool
	rules  Rules
	trace  *trace // nil unless explaining

	pairs     []pair // of text, if split is true
	names     []byte // backs the names of pairs
	split     bool
	wasSigned bool // some pass saw a signed query

	// Scratch space, for the length of one pass.
	decoded, composed []byte
	kept              []Span
	order             []int
	nfc               norm.Iter
}

var editors = sync.Pool{New: func() any { return new(editor) }}

func newEditor(origin string, t *trace) *editor {
	e := editors.Get().(*editor)
	e.done, e.rules, e.trace = append(e.done[:0], origin...), 0, t
	return e
}

func (e *editor) release() {
	e.trace = nil
	editors.Put(e)
}

// run appends the canonical form of text to done. The rest of the target is
// only for the trace.
func (e *editor) run(p *part, text, rest string) error {
	if needsNoPass(p, text) {
		e.done = append(e.done, text...)
		return nil
	}
	if e.trace != nil {
		e.trace.head, e.trace.text, e.trace.tail = string(e.done), text, rest
	}
	e.text = append(e.text[:0], text...)
	e.out, e.copied, e.edited, e.split, e.wasSigned = e.out[:0], 0, false, false, false
	for i := 0; i < len(p.passes); i++ {
		if err := p.passes[i](e); err != nil {
			return err
		}
		if e.edited {
			e.commit()
			// Respelling is mostly all there is to do.
			if i == 0 && needsNoPass(p, e.text) {
				break
			}
		}
		if i == len(p.passes)-1 && e.lostSignature() {
			i = -1
		}
	}
	e.done = append(e.done, e.text...)
	return nil
}

// cut removes text[from:to] under rule. What the pass appends to out before its
// next cut takes that place.
func (e *editor) cut(rule Rule, from, to int) {
	e.out = append(e.out, e.text[e.copied:from]...)
	if e.trace != nil {
		e.trace.edits = append(e.trace.edits, edit{rule, Span{from, to}, len(e.out)})
	}
	e.copied, e.edited, e.rules = to, true, e.rules.With(rule)
}

func (e *editor) replace(rule Rule, from, to int, with string) {
	e.cut(rule, from, to)
	e.out = append(e.out, with...)
}

// escape escapes the raw bytes of text[from:to] that are in set.
func (e *editor) escape(rule Rule, from, to int, set *codec.Set) {
	for i := from; i < to; i++ {
		if b := e.text[i]; set.Contains(b) {
			e.replace(rule, i, i+1, codec.Escape(b))
		}
	}
}

// replaceAll replaces each old in text[from:to].
func (e *editor) replaceAll(rule Rule, from, to int, old []byte, with string) {
	for {
		i := bytes.Index(e.text[from:to], old)
		if i < 0 {
			return
		}
		e.replace(rule, from+i, from+i+len(old), with)
		from = e.copied
	}
}

func (e *editor) commit() {
	e.out = append(e.out, e.text[e.copied:]...)
	if e.trace != nil {
		e.trace.record(string(e.out))
	}
	e.text, e.out, e.copied, e.edited, e.split = e.out, e.text[:0], 0, false, false
}

// indexFrom returns the offset of the first b in text[from:to], or to.
func (e *editor) indexFrom(from, to int, b byte) int {
	if i := bytes.IndexByte(e.text[from:to], b); i >= 0 {
		return from + i
	}
	return to
}

// refuseAny returns the pass that refuses text which holds shape.
func refuseAny(rule Rule, shape string) pass {
	needle := []byte(shape)
	return func(e *editor) error {
		if bytes.Contains(e.text, needle) {
			return &Refusal{rule}
		}
		return nil
	}
}

// Lenient decoders have no error to return.
var (
	pathDecoder = codec.Path.Lenient()
	nameDecoder = codec.Form.Lenient()
)

func appendDecoded(dst []byte, decoder *codec.Encoding, src []byte) []byte {
	dst, _ = decoder.AppendDecode(dst, src)
	return dst
}
