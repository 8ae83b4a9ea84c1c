package normalize

import "strings"

// A Span is the bytes from Start up to, but not including, End. The zero value
// is empty.
type Span struct {
	Start, End int
}

// A Step is what one rule did to the path or to the query. The zero value
// changes nothing.
type Step struct {
	Rule Rule
	// Before and After are the whole target.
	Before, After string
	// Removed are the bytes of Before that the rule replaced, and Added are,
	// one for one, the bytes of After that it put in their place.
	Removed, Added []Span
}

// Explain is [Normalizer.Normalize], with the steps that led to the result or
// to the refusal.
func (n *Normalizer) Explain(target string) (Result, []Step, error) {
	var t trace
	result, err := n.orDefault().edit(target, &t)
	return result, t.steps, err
}

// A trace collects the steps for [Normalizer.Explain].
type trace struct {
	head, text, tail string // the target, with the path or query being edited as text
	edits            []edit // of the current pass
	steps            []Step
}

// An edit is one replacement that a pass made.
type edit struct {
	rule     Rule
	removed  Span
	outStart int // where its replacement starts in the edited text
}

// record turns the edits of a pass, which led to after, into one step a rule.
func (t *trace) record(after string) {
	before := t.text
	var rules Rules
	// An edit knows only where its replacement starts, so work back from the end.
	added := make([]string, len(t.edits))
	nextRemoved, nextAdded := len(before), len(after)
	for i := len(t.edits) - 1; i >= 0; i-- {
		ed := t.edits[i]
		unchanged := nextRemoved - ed.removed.End
		added[i] = after[ed.outStart : nextAdded-unchanged]
		nextRemoved = ed.removed.Start
		nextAdded = ed.outStart
		rules = rules.With(ed.rule)
	}

	// render applies the edits of the given rules, and locates those of marked.
	render := func(applied Rules, marked Rule) (string, []Span) {
		var target strings.Builder
		var marks []Span
		target.WriteString(t.head)
		copied := 0
		for i, ed := range t.edits {
			target.WriteString(before[copied:ed.removed.Start])
			piece := before[ed.removed.Start:ed.removed.End]
			if applied.Has(ed.rule) {
				piece = added[i]
			}
			if ed.rule == marked {
				marks = append(marks, Span{target.Len(), target.Len() + len(piece)})
			}
			target.WriteString(piece)
			copied = ed.removed.End
		}
		return target.String() + before[copied:] + t.tail, marks
	}

	var applied Rules
	for rule := range rules.All() {
		step := Step{Rule: rule}
		step.Before, step.Removed = render(applied, rule)
		applied = applied.With(rule)
		step.After, step.Added = render(applied, rule)
		t.steps = append(t.steps, step)
	}
	t.text = after
	t.edits = t.edits[:0]
}
