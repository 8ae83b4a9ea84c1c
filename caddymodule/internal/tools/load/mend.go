package load

// Only Caddy knows which words of a directive name a module, and which values it takes. So
// when it refuses a draft, it gets each directive alone, and its error says what to leave out.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// harmless are the directives on which no route depends. Any line of theirs may be left out.
var harmless = []string{"tls", "log", "encode"}

// A mender holds the global options that Caddy has accepted, which a directive may rely on.
type mender struct {
	*loader
	options []*node
}

// mend returns an error for a line that is wrong whatever the machine has.
func (l *loader) mend(d *draft) error {
	m := mender{loader: l}
	for _, n := range d.options {
		alone := func() *draft {
			return &draft{options: append(slices.Clip(m.options), n), blocks: []*node{emptySite()}}
		}
		isKept, err := m.mendLine(n, n.name() != "order", alone)
		if err != nil {
			return err
		}
		if isKept {
			m.options = append(m.options, n)
		}
	}
	d.options = m.options
	for _, block := range d.blocks {
		if err := m.mendRoutesIn(block); err != nil {
			return err
		}
	}
	return nil
}

func (m *mender) mendRoutesIn(parent *node) error {
	var kept []*node
	for _, n := range parent.block {
		isKept := true
		var err error
		// These two are whole only beside the lines that use them, or that they use.
		needsOthers := n.definesMatcher() || n.name() == "invoke"
		if parent.holdsRoutes && !needsOthers {
			isKept, err = m.mendLine(n, slices.Contains(harmless, n.name()), func() *draft { return m.isolate(n) })
		}
		if err == nil {
			err = m.mendRoutesIn(n)
		}
		if err != nil {
			return err
		}
		if isKept {
			kept = append(kept, n)
		}
	}
	parent.block = kept
	return nil
}

// isolate returns a config that has just one directive, and the matchers that it names.
func (m *mender) isolate(directive *node) *draft {
	site := emptySite()
	site.block = []*node{directive}
	for _, name := range matchersNamedIn(directive) {
		site.block = append(site.block, newNode(directive.line, name, "path", "/"))
	}
	order := newNode(directive.line, "order", directive.name(), "first")
	return &draft{options: append(slices.Clip(m.options), order), blocks: []*node{site}}
}

func emptySite() *node {
	return newNode(new(source.Statement), "site.invalid")
}

func matchersNamedIn(n *node) (names []string) {
	for _, line := range n.withOptions() {
		for _, word := range textsOf(line.tokens[1:]) {
			if strings.HasPrefix(word, "@") {
				names = append(names, word)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var missingModule = regexp.MustCompile(`module not registered: ([^\s,']+)|unrecognized global option: (\S+)`)

// mendLine changes n until Caddy accepts a draft that holds it alone. Each round takes a word or a line away.
func (m *mender) mendLine(n *node, isHarmless bool, alone func() *draft) (isKept bool, err error) {
	var first *failure
	hasLostLine := false
	for {
		_, failed := setUp(alone(), withoutRoutes)
		if failed == nil {
			return true, nil
		}
		if first == nil {
			first = failed
		}
		culprit := m.culpritOf(failed, n)
		if m.blankVariables(culprit) {
			continue
		}
		isLacking := m.hasVariables(culprit) || missingModule.MatchString(failed.reason)
		isLackingOption := isLacking && culprit != n
		if !isHarmless && !isLackingOption {
			return false, first.in(n.line.Place)
		}
		m.noteLeftOut(culprit, failed, hasLostLine)
		if culprit == n {
			return false, nil
		}
		n.remove(culprit)
		first = nil
		hasLostLine = true
	}
}

// culpritOf returns the line of n that a failure names. If it names none, one with a guess in it is likeliest.
func (m *mender) culpritOf(failed *failure, n *node) *node {
	all := n.withOptions()
	if slices.Contains(all, failed.at) {
		return failed.at
	}
	if i := slices.IndexFunc(all, m.hasVariables); i >= 0 {
		return all[i]
	}
	return n
}

func (m *mender) hasVariables(n *node) bool {
	return m.unsetIn(textsOf(n.line.Tokens)...) != nil
}

// blankVariables gives up the guesses in a line, and reads it as Caddy would. It is false if that changes nothing.
func (m *mender) blankVariables(n *node) bool {
	if n.isBlanked || !m.hasVariables(n) || n.name() != nameOf(n.line) {
		return false
	}
	n.isBlanked = true
	n.tokens = nil
	for i, token := range n.line.Tokens {
		isGone := m.isUnset(token.Text)
		token.Text = m.withoutUnset(token.Text)
		n.line.Words[i] = token.Text
		if !isGone {
			n.tokens = append(n.tokens, token)
		}
	}
	for _, s := range m.standIns {
		if s.Kind == Variable && s.Place == n.line.Place {
			s.Value = ""
		}
	}
	return true
}

// noteLeftOut says nothing of a line that may only fail for the loss of another, as resolvers does without dns.
func (m *mender) noteLeftOut(n *node, failed *failure, followsLoss bool) {
	if match := missingModule.FindStringSubmatch(failed.reason); match != nil {
		m.standInAt(n.line.Place, StandIn{Kind: Option, Name: match[1] + match[2]})
		return
	}
	isEmptied := n.line.HasBlock && len(n.block) == 0
	if !followsLoss && !isEmptied && !m.hasVariables(n) {
		m.standInAt(n.line.Place, StandIn{Kind: Option, Name: n.name(), refusal: failed.reason})
	}
}

// withOptions returns n and the lines in its block, but for routes.
func (n *node) withOptions() []*node {
	all := []*node{n}
	for _, option := range n.block {
		if !n.holdsRoutes {
			all = append(all, option.withOptions()...)
		}
	}
	return all
}

func (n *node) remove(option *node) {
	for _, parent := range n.withOptions() {
		parent.block = slices.DeleteFunc(parent.block, func(inner *node) bool { return inner == option })
	}
}
