package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A Kind is a sort of thing that a config needs, and this machine lacks.
type Kind uint8

// The kinds.
const (
	// Variable is a {$NAME} that has neither a value nor a default.
	Variable Kind = iota
	// Import is a file, a snippet or a named route that is not there. It stands for nothing.
	Import
	// Directive is a plugin's handler. It hands every request on.
	Directive
	// Matcher is a plugin's, or a named one that a missing import may define. An Oracle answers for it.
	Matcher
	// Option is one that no route depends on, such as a DNS provider. It is left out.
	Option
	// Site is the address that a fragment lacks.
	Site
)

// A StandIn takes the place of something that is lacking.
type StandIn struct {
	Kind Kind
	// Name is as the config writes it. A plugin's option has the ID of its module.
	Name string
	// Value is what a Variable is taken to be where it is first used. Other uses may need another form.
	Value string
	// Place is that of the first use.
	source.Place

	// refusal is what Caddy has against an Option, if that is not a missing module.
	refusal string
	// steers means that a Variable is used where it may decide which way a request goes.
	steers bool
}

// Subject names what is lacking, within a sentence.
func (s *StandIn) Subject() string {
	switch s.Kind {
	case Variable:
		return "{$" + s.Name + "}"
	case Import:
		return "the import `" + s.Name + "`"
	case Matcher:
		return "the matcher `" + s.Name + "`"
	case Site:
		return "the site's address"
	default:
		return "the plugin `" + s.Name + "`"
	}
}

// Warnings has one for each stand-in, but only one in all for the variables that no rule uses.
func (s *Source) Warnings() (warnings []string) {
	isIdle := func(standIn *StandIn) bool { return standIn.Kind == Variable && !standIn.steers }
	var idle []string
	for _, standIn := range s.StandIns {
		if isIdle(standIn) {
			idle = append(idle, standIn.Subject())
		}
	}
	for _, standIn := range s.StandIns {
		if !isIdle(standIn) || len(idle) == 1 {
			warnings = append(warnings, standIn.String())
		}
	}
	if len(idle) > 1 {
		warnings = append(warnings, "these are not set, and no rule uses them: "+strings.Join(idle, " "))
	}
	return warnings
}

// String is the warning for an operator.
func (s *StandIn) String() string {
	return s.Place.String() + ": " + s.warning()
}

func (s *StandIn) warning() string {
	switch {
	case s.Kind == Variable && s.Value == "":
		return s.Subject() + " is not set, and is left out"
	case s.Kind == Variable:
		return s.Subject() + " is not set, and is taken as " + s.Value
	case s.Kind == Import:
		return fmt.Sprintf("`%s` is not found, so any rule in it is unseen", s.Name)
	case s.Kind == Site:
		return "there is no site address, so the file is taken as the body of a site"
	case s.Kind == Matcher && strings.HasPrefix(s.Name, "@"):
		return s.Subject() + " is not defined in what was found, so what it matches is unknown"
	case s.Kind == Matcher:
		return s.Subject() + " is not in this build of Caddy, so what it matches is unknown"
	case s.Kind == Directive && s.Name == phpServer:
		return "`php_server` is not in this build of Caddy, and is taken as php_fastcgi and file_server"
	case s.Kind == Directive:
		return fmt.Sprintf("`%s` is not in this build of Caddy, and is taken as a plugin that stops no request", s.Name)
	case s.refusal != "":
		return fmt.Sprintf("`%s` is left out, since Caddy refuses it here: %s", s.Name, s.refusal)
	}
	return fmt.Sprintf("`%s` is not in this build of Caddy, and is left out", s.Name)
}

// IsIn reports whether a pattern holds what stands for a Variable.
func (s *StandIn) IsIn(pattern string) bool {
	return s.Kind == Variable && strings.Contains(pattern, stemPrefix) && strings.Contains(pattern, stemOf(s.Name))
}

type lack struct {
	kind Kind
	name string
}

// standInAt returns the one stand-in for a thing, and records it at its first use.
func (l *loader) standInAt(place source.Place, wanted StandIn) *StandIn {
	wanted.Place = place
	key := lack{wanted.Kind, wanted.Name}
	if known := l.standInFor[key]; known != nil {
		return known
	}
	l.standInFor[key] = &wanted
	l.standIns = append(l.standIns, &wanted)
	return &wanted
}

// noteGap is standInAt for what may have held any lines.
func (l *loader) noteGap(line *source.Statement, wanted StandIn) {
	standIn := l.standInAt(line.Place, wanted)
	standIn.steers = true
	gap := source.Gap{Place: line.Place, Name: standIn.Subject()}
	l.gaps = append(l.gaps, gap)
	if line.Parent != nil && isRouteBlock(line.Parent) {
		block := line.Outermost()
		block.Unseen = append(block.Unseen, gap)
	}
}

// sortedStandIns puts those of the main file first.
func (l *loader) sortedStandIns(main string) []*StandIn {
	rank := func(s *StandIn) string {
		if s.File == main {
			return ""
		}
		return s.File
	}
	return slices.SortedStableFunc(slices.Values(l.standIns), func(a, b *StandIn) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Line, b.Line))
	})
}
