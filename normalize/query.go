package normalize

import (
	"bytes"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// queryPipeline lists the passes of a policy in their fixed order. The text that
// they work on starts with the ?.
func queryPipeline(p *Policy) pipeline {
	q := &p.Query
	passes := passList{respellQuery}
	passes.addIf(p.Charset != nil, transcodeQuery(p.Charset))
	passes.addIf(p.InvalidUTF8 == InvalidUTF8Reject, refuseInvalidUTF8)
	passes.addIf(q.Semicolon == SemicolonEncode, replaceInPairs(RuleQuerySemicolon, ";", escapedSemicolon))
	passes.addIf(q.Semicolon == SemicolonReject, refuseAny(RuleQuerySemicolon, ";"))
	passes.addIf(q.Plus == PlusSpace, replaceInPairs(RuleQueryPlus, "+", codec.Escape(' ')))

	// A scanner can prove that the passes above have nothing to do. It knows
	// nothing of pairs, so with any pass below, every query takes the passes.
	scannable := len(passes)
	passes.addIf(p.EncodeReserved == EncodeReservedQuery, escapeReservedInFields(codec.Set{}, fieldData))
	passes.addIf(p.EncodeReserved == EncodeReservedAll, escapeReservedInFields(fieldData.With(","), fieldData.With(",")))
	passes.addIf(len(q.Drop) > 0, filterNames(RuleQueryDrop, q.Drop, true))
	passes.addIf(len(q.Allow) > 0, filterNames(RuleQueryAllow, q.Allow, false))
	passes.addIf(q.DropEmpty, dropEmptyPairs)
	passes.addIf(!isDefault(q.Duplicates, DuplicatesKeep), handleDuplicates(q.Duplicates))
	passes.addIf(q.Sort, sortPairs)
	if len(passes) > scannable {
		return pipeline{scanner: acceptsNothing, passes: passes}
	}
	return pipeline{scanner: queryScanner(p), passes: passes}
}

// queryScanner accepts no query that a pass could act on.
func queryScanner(p *Policy) *scanner {
	literal := querySpelling.literal
	if !isDefault(p.Query.Semicolon, SemicolonKeep) {
		literal = literal.Without(";")
	}
	if p.Query.Plus == PlusSpace {
		literal = literal.Without("+")
	}
	checksText := p.Charset != nil || p.InvalidUTF8 == InvalidUTF8Reject
	return grammar{literal: literal, escaped: func(b byte) bool {
		isCheckedText := checksText && b >= utf8.RuneSelf
		return !codec.Unreserved.Contains(b) && !isCheckedText
	}}.compile()
}

func respellQuery(e *editor) error {
	for _, p := range e.splitPairs() {
		if err := e.respell(&querySpelling, p.start, p.editableEnd); err != nil {
			return err
		}
		if err := e.respell(&signedSpelling, p.editableEnd, p.end); err != nil {
			return err
		}
	}
	return nil
}

func replaceInPairs(rule Rule, old, with string) pass {
	needle := []byte(old)
	return func(e *editor) error {
		for _, p := range e.splitPairs() {
			e.replaceAll(rule, p.start, p.editableEnd, needle, with)
		}
		return nil
	}
}

// fieldData are the reserved characters that mean nothing inside a form field.
// A comma separates list items to some back ends, and + is a space.
var fieldData = codec.NewSet(":/?@=!$'()*")

func escapeReservedInFields(inName, inValue codec.Set) pass {
	return func(e *editor) error {
		for _, p := range e.splitPairs() {
			if e.isFormField(p) {
				e.escape(RuleReserved, p.start, p.nameEnd, &inName)
				e.escape(RuleReserved, p.nameEnd+len("="), p.editableEnd, &inValue)
			}
		}
		return nil
	}
}

// isFormField is false for the queries that only look like forms, such as
// gitweb's ?p=a.git;a=log and CodeIgniter's ?/shop/sort=price.
func (e *editor) isFormField(p pair) bool {
	return p.nameEnd < p.end &&
		bytes.IndexByte(e.text[p.start:p.end], ';') < 0 &&
		!bytes.ContainsAny(e.text[p.start:p.nameEnd], "/?")
}
