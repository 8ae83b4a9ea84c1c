package guard

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// pathReadings are those that matchers would not see by themselves.
type pathReadings struct {
	all              []*form
	tooMany, tooDeep bool
	// spelled are the same without their stand-ins, for patterns that spell an escape. Only their aliases are asked about.
	spelled []*form
	// some and every have the bits of sieve that one of all gets, and that each does.
	some, every uint64
	sieve       *route.Sieve
}

var noPathReadings = new(pathReadings)

func (v *view) pathReadings() *pathReadings {
	if v.isPlain {
		return noPathReadings
	}
	if v.paths == nil {
		v.paths = new(pathReadings)
		spelled := v.own().escapedPath()
		for _, root := range v.roots(spelled) {
			v.addReadings(root, spelled)
		}
	}
	return v.paths
}

// roots are the spellings of the path that a back end may get.
func (v *view) roots(spelled string) []string {
	if v.spelling == asSent || v.spelling == asIfCanonical {
		return []string{spelled}
	}
	var roots []string
	if v.spelling == asSentOrCanonical {
		roots = append(roots, spelled)
	}
	if result, err := v.canonical.Normalize(spelled); err == nil && !slices.Contains(roots, result.Target) {
		roots = append(roots, result.Target)
	}
	return roots
}

// addReadings adds those of root, for a request whose own path is spelled as given.
func (v *view) addReadings(root, spelled string) {
	const data = reading.EncodedSlash | reading.DoubleSlash
	own := v.own()
	readings := reading.OfPath(root, v.habits.Lacks)
	v.paths.tooMany = v.paths.tooMany || readings.TooMany
	v.paths.tooDeep = v.paths.tooDeep || readings.TooDeep
	if readings.TooMany { // so none is asked about
		return
	}
	isOtherPath := root != spelled && reading.Decode(root) != own.path
	mayOnlyKeepData := !isOtherPath && !reading.HasDots(own.path)
	for _, r := range readings.All {
		kept := r.Signs & (data | reading.DotSegment)
		next := form{text: r.Text, query: own.query, names: r.Names, hasStandIns: kept != 0, onlyKeepsData: mayOnlyKeepData && kept != 0 && r.Names&^data == 0}
		switch {
		case isOtherPath:
			next.names |= reading.Canonical
		case r.Names != 0:
		case kept != 0:
			next.names = kept
			next.asWritten = true
		case r.Text != spelled:
			next.names = reading.Canonical
		default:
			continue
		}
		v.paths.all = append(v.paths.all, v.sharingFamily(next.withPath(reading.ForMatchers(r.Text, ^kept))))
		if kept != 0 && v.table.HasSpelledEscapes {
			v.paths.spelled = append(v.paths.spelled, v.sharingFamily(next.withPath(reading.ForMatchers(r.Text, kept))))
		}
	}
}

func (v *view) sharingFamily(f *form) *form {
	if own := v.own(); own.family.clean == f.family.clean {
		f.family = own.family
	} else if i := slices.IndexFunc(v.paths.all, func(known *form) bool { return known.family.clean == f.family.clean }); i >= 0 {
		f.family = v.paths.all[i].family
	}
	return f
}
