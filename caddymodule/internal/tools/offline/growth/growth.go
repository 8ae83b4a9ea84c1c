// Package growth finds the routes that Caddy loads, but that no request would come out of: named routes
// and maps that lead back to themselves, and steps that double a part of the request again and again.
//
// It runs nothing. It follows all routes at once, with a bound on the length of each part of the request.
package growth

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// Check takes the top-level routes of a site. With an error, it returns the step at fault.
func Check(routes, errorRoutes []*route.Route) (*route.Step, error) {
	w := walk{lastVisit: map[*route.List]int{}, claimed: map[*route.Route]bool{}}
	request := newLengths(nil)
	request.of[path], request.of[query] = assumedLength, assumedLength
	w.routes(request, slices.Concat(routes, errorRoutes))
	w.settleMaps(request)
	return w.culprit, w.err
}

type walk struct {
	// open are the named routes that lead to the current one.
	open []string
	// changes counts the times that a length has grown. lastVisit has that count for each named route.
	changes   int
	lastVisit map[*route.List]int
	// claimed are the routes of a group that have been entered. Caddy does not enter one again.
	claimed map[*route.Route]bool

	culprit *route.Step
	err     error
}

func (w *walk) fail(step *route.Step, err error) {
	if w.err == nil {
		w.culprit, w.err = step, err
	}
}

// grow notes that a part may be so long after a step.
func (w *walk) grow(request *lengths, step *route.Step, part string, length int) {
	if length > maxLength {
		w.fail(step, fmt.Errorf("this and the steps before it can make {%s} longer than %d MiB", part, maxLength>>20))
	}
	if length > request.get(part) {
		request.of[part] = length
		w.changes++
	}
}

func (w *walk) routes(request *lengths, routes []*route.Route) {
	// A request enters only one of some alternatives, so what they do does not add up.
	longest := map[string]int{}
	for i, r := range routes {
		for part, length := range w.route(request, r) {
			longest[part] = max(longest[part], length)
		}
		if i+1 == len(routes) || !areAlternatives(r, routes[i+1]) {
			maps.Copy(request.of, longest)
			clear(longest)
		}
	}
}

// areAlternatives is true of routes of one group, and of those for paths that start differently.
func areAlternatives(a, b *route.Route) bool {
	if a.Source.Group != "" && a.Source.Group == b.Source.Group {
		return true
	}
	return !strings.HasPrefix(startOf(a), startOf(b)) && !strings.HasPrefix(startOf(b), startOf(a))
}

var literalStart = regexp.MustCompile(`^\^?(/[\w/-]*)`)

func startOf(r *route.Route) string {
	if len(r.Patterns) == 0 {
		return ""
	}
	return strings.TrimPrefix(literalStart.FindString(r.Patterns[0].Text), "^")
}

// route returns the lengths that have grown for a request that may skip the route, and goes on behind it.
func (w *walk) route(request *lengths, r *route.Route) map[string]int {
	if w.claimed[r] || w.err != nil {
		return nil
	}
	w.claimed[r] = r.Source.Group != ""
	isSite := r.IsTopLevel() && r.Source.Terminal
	inside := request
	if !isSite && (len(r.Sets) > 0 || r.Source.Group != "") {
		inside = newLengths(request)
	}
	inside.noteCaptures(r)
	for _, step := range r.Steps {
		w.step(inside, step)
	}
	if inside == request {
		return nil
	}
	w.settleMaps(inside)
	if !r.Does.Has(route.Onward) {
		return nil
	}
	return inside.of
}

func (w *walk) step(request *lengths, step *route.Step) {
	for part, length := range request.after(step) {
		w.grow(request, step, part, length)
	}
	for _, list := range step.Branches {
		w.routes(request, list.Routes)
	}
	switch {
	case step.Invokes != "":
		w.invoke(request, step)
	case step.Inner != nil:
		w.routes(request, step.Inner.Routes)
	}
}

func (w *walk) invoke(request *lengths, step *route.Step) {
	if i := slices.Index(w.open, step.Invokes); i >= 0 {
		circle := append(slices.Clip(w.open[i:]), step.Invokes)
		w.fail(step, fmt.Errorf("the named route %s invokes itself: %s", step.Invokes, strings.Join(circle, ", then ")))
		return
	}
	// Named routes that each invoke the next twice would else take exponential time.
	if changes, isVisited := w.lastVisit[step.Inner]; isVisited && changes == w.changes {
		return
	}
	w.lastVisit[step.Inner] = w.changes
	w.open = append(w.open, step.Invokes)
	w.routes(request, step.Inner.Routes)
	w.open = w.open[:len(w.open)-1]
}

// settleMaps measures the outputs of maps once a block that defines some has ended. Caddy works
// one out only when it is used, so it may read those that are defined after it.
func (w *walk) settleMaps(request *lengths) {
	if len(request.maps) == 0 {
		return
	}
	m := request.measure()
	for _, name := range request.mappedNames() {
		step := request.mapOf(name)
		w.grow(request, step, name, m.placeholder(name))
		if m.circle != nil {
			w.fail(step, fmt.Errorf("the map to {%s} reads its own output: {%s}", m.circle[0], strings.Join(m.circle, "} reads {")))
		}
	}
}
