package normalize

import (
	"bytes"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// An editor holds the path or the query while the passes work on it. A pass
// reads text and makes its edits from left to right. They collect in out, and
// become the next pass's text when it returns. Editors are pooled, so their
// buffers cost no allocation.
type editor struct {
	finished []byte // the canonical target, up to where text belongs
	text     []byte
	out      []byte // the edited form of text[:copied]
	copied   int
	edited   bool
	rules    Rules
	trace    *trace // nil unless explaining

	pairs        []pair
	pairsCurrent bool   // pairs describes text as it is now
	names        []byte // holds the decoded names of pairs
	wasSigned    bool   // some pass saw a SAML signature in the query

	// Scratch space, for the length of one pass.
	decoded, composed []byte
	kept              []Span
	order             []int
	nfc               norm.Iter
}

var editors = sync.Pool{New: func() any { return new(editor) }}

func newEditor(t *trace) *editor {
	e := editors.Get().(*editor)
	e.trace = t
	return e
}

// start begins a target with the part that no pass edits, such as the scheme
// and authority of a whole URL.
func (e *editor) start(verbatim string) {
	e.finished = append(e.finished[:0], verbatim...)
	e.rules = 0
}

func (e *editor) release() {
	e.trace = nil
	editors.Put(e)
}

// appendCanonical appends the canonical form of a path or query to finished.
// What follows it in the target is needed only to explain.
func (e *editor) appendCanonical(p *pipeline, text, following string) error {
	if needsNoPass(p, text) {
		e.finished = append(e.finished, text...)
		return nil
	}
	if e.trace != nil {
		e.trace.head = string(e.finished)
		e.trace.text = text
		e.trace.tail = following
	}
	e.text = append(e.text[:0], text...)
	e.wasSigned = false
	e.forgetEdits()
	err := e.runPasses(p)
	if err == nil && e.lostSignature() {
		// The passes skipped the signed values. Those are ordinary ones now, and
		// normalizing again would change them.
		err = e.runPasses(p)
	}
	e.finished = append(e.finished, e.text...)
	return err
}

func (e *editor) runPasses(p *pipeline) error {
	for _, pass := range p.passes {
		if err := pass(e); err != nil {
			return err
		}
		if !e.edited {
			continue
		}
		e.commit()
		// Most targets need only one pass, and a scan is cheaper than the others.
		if needsNoPass(p, e.text) {
			break
		}
	}
	return nil
}

// cut removes text[from:to] under rule. What the pass appends to out before its
// next cut takes that place.
func (e *editor) cut(rule Rule, from, to int) {
	e.out = append(e.out, e.text[e.copied:from]...)
	if e.trace != nil {
		e.trace.edits = append(e.trace.edits, edit{rule, Span{from, to}, len(e.out)})
	}
	e.copied = to
	e.edited = true
	e.rules = e.rules.With(rule)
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

// commit makes the edits of a pass take effect.
func (e *editor) commit() {
	e.out = append(e.out, e.text[e.copied:]...)
	if e.trace != nil {
		e.trace.record(string(e.out))
	}
	e.text, e.out = e.out, e.text
	e.forgetEdits()
}

// forgetEdits makes the editor ready for a pass over a new text.
func (e *editor) forgetEdits() {
	e.out = e.out[:0]
	e.copied = 0
	e.edited = false
	e.pairsCurrent = false
}

// indexFrom returns the offset of the first b in text[from:to], or to.
func (e *editor) indexFrom(from, to int, b byte) int {
	if i := bytes.IndexByte(e.text[from:to], b); i >= 0 {
		return from + i
	}
	return to
}

// refuseAny returns the pass that refuses text which holds substring.
func refuseAny(rule Rule, substring string) pass {
	needle := []byte(substring)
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
