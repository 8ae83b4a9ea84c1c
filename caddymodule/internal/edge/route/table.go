// Package route compiles the routes of a Caddy server into an immutable table.
// It is the only code that knows Caddy's handlers and matchers by type or name.
//
// The table says what each route does, and what lies ahead of it. This site
//
//	header /static/* Cache-Control public
//	basic_auth /admin/* { … }
//	handle /files/* {
//		file_server
//	}
//	reverse_proxy localhost:9000
//
// becomes these routes:
//
//	matcher    Does     Entering               Skipping
//	/static/*           Check, Files, BackEnd  Check, Files, BackEnd  IsCosmetic
//	/admin/*   Check    Check, Files, BackEnd  Files, BackEnd         OnlyProtects, NamesAliases
//	/files/*   Files    Files                  BackEnd
//	(none)     BackEnd  BackEnd
//
// A request for /admin skips the first three and enters the last. At the second, the guard
// reads off that a back end lies ahead of it, and that a check lies ahead of its alias /admin/.
// A [Walk] then follows that alias through the same table.
package route

import (
	"maps"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"
)

// A Table holds the routes of one server.
type Table struct {
	// Main and Errors are the top-level routes.
	Main, Errors *List
	// All has every route once, nested and named ones too, each before those inside it.
	All []*Route
	// ResumesAfterErrors means that a subroute has error routes, which lead back to the others.
	ResumesAfterErrors bool
	// HasPlugins means that some step is of the kind Unknown or Inspects.
	HasPlugins bool
	// HasScripts means that some back end is PHP.
	HasScripts bool
	// HasSpelledEscapes means that some pattern holds the sign of a reading.
	HasSpelledEscapes bool

	mapped map[string]bool
}

// IsMapped reports whether some map defines a placeholder.
func (t *Table) IsMapped(placeholder string) bool {
	return t.mapped[placeholder]
}

// A List is routes that are tried in turn.
type List struct {
	Routes []*Route

	Callers []*Step // one, but for a named route
	does    Reach
	// exactPaths are those that a route of the list serves or exempts under an exact pattern.
	exactPaths map[string]bool
}

// A Route is one of Caddy's routes.
type Route struct {
	// Source is the route in the server's config.
	Source *caddyhttp.Route
	Condition
	Steps []*Step
	// Pastes is the greatest of theirs.
	Pastes paste.Risk

	// Does is what the route's own steps may do. Entering adds what may follow them,
	// and Skipping is what may follow if the route does not match. Both include error routes.
	Does, Entering, Skipping Reach

	List               *List
	Index              int
	group              string
	terminal, shutsOut bool
	// whenDone and whenSkipped reach to the end of the list.
	whenDone, whenSkipped Reach
	in                    surroundings
	placed                bool
}

// Compile returns the table of a provisioned server. matchersOf returns the matchers of a route.
func Compile(server *caddyhttp.Server, matchersOf func(*caddyhttp.Route) caddyhttp.MatcherSets) *Table {
	c := compiler{table: &Table{mapped: map[string]bool{}}, server: server, matchersOf: matchersOf, named: map[string]*List{}, mapSources: map[string]bool{}, patterns: knownPatterns{}}
	t := c.table
	// A named route that both invoke is compiled once, and its denials must count.
	t.Errors = c.errorList(ErrorRoutes(server))
	errorRoutes := len(t.All)
	t.Main = c.list(server.Routes)
	t.All = slices.Concat(t.All[errorRoutes:], t.All[:errorRoutes])
	for _, name := range slices.Sorted(maps.Keys(server.NamedRoutes)) {
		c.namedRoute(name)
	}

	t.Errors.place(surroundings{})
	errorsByHost := indexByHost(t.Errors)
	for _, r := range t.Main.Routes {
		r.place(surroundings{onError: errorsByHost.reachFor(r.Hosts)})
	}
	// A map is evaluated when its placeholder is, so any placeholder may read what a map does.
	mapSources := strings.Join(slices.Sorted(maps.Keys(c.mapSources)), " ")
	for _, r := range t.All {
		if r.Reads.IsOpaque() {
			r.Reads |= readsOriginal(mapSources)
		}
		r.findQueryNames(mapSources)
		t.HasSpelledEscapes = t.HasSpelledEscapes || r.Spells != 0
	}
	newSifter().addLists(slices.AppendSeq([]*List{t.Main, t.Errors}, maps.Values(c.named)))
	return t
}

// ErrorRoutes returns the top-level error routes of a server.
func ErrorRoutes(server *caddyhttp.Server) caddyhttp.RouteList {
	if server.Errors == nil {
		return nil
	}
	return server.Errors.Routes
}

type compiler struct {
	table      *Table
	server     *caddyhttp.Server
	matchersOf func(*caddyhttp.Route) caddyhttp.MatcherSets
	named      map[string]*List
	mapSources map[string]bool
	patterns   knownPatterns
	// isInErrors is true while error routes are compiled.
	isInErrors bool
}

func (c *compiler) list(routes caddyhttp.RouteList) *List {
	l := new(List)
	for i := range routes {
		c.add(l, &routes[i])
	}
	l.finish()
	return l
}

func (c *compiler) errorList(routes caddyhttp.RouteList) *List {
	wasInErrors := c.isInErrors
	c.isInErrors = true
	l := c.list(routes)
	c.isInErrors = wasInErrors
	return l
}

func (c *compiler) namedRoute(name string) *List {
	l := c.named[name]
	if l == nil {
		// A route that invokes itself finds this guess, while it is being compiled.
		l = &List{does: reachOfKind[Unknown] | Check | Directive}
		c.named[name] = l
		if source := c.server.NamedRoutes[name]; source != nil {
			c.add(l, source)
		}
		l.finish()
	}
	return l
}

func (c *compiler) add(l *List, source *caddyhttp.Route) {
	r := &Route{
		Source: source, Condition: c.patterns.newCondition(c.matchersOf(source)),
		List: l, Index: len(l.Routes), group: source.Group, terminal: source.Terminal,
	}
	l.Routes = append(l.Routes, r)
	c.table.All = append(c.table.All, r)
	for i, handler := range source.Handlers {
		s := new(Describe(handler))
		s.Route = r
		s.Index = i
		if s.takesErrorStatus && c.isInErrors {
			s.Kind = Denies
		}
		s.Pastes = s.riskOfPasting()
		r.Pastes = max(r.Pastes, s.Pastes)
		c.nest(s)
		s.sumUp()
		r.Steps = append(r.Steps, s)
		c.mapSources[sourceOfMap(handler)] = true
		c.table.HasScripts = c.table.HasScripts || s.FastCGI
		for _, key := range s.MapsTo {
			c.table.mapped[key] = true
		}
		c.table.HasPlugins = c.table.HasPlugins || s.Kind == Unknown || s.Kind == Inspects
	}
}

func (c *compiler) nest(s *Step) {
	call := func(l *List) *List {
		l.Callers = append(l.Callers, s)
		return l
	}
	switch {
	case s.Invokes != "":
		s.Inner = call(c.namedRoute(s.Invokes))
	case s.Kind == Nests:
		s.Inner = call(c.list(s.Routes))
	}
	if s.Errors != nil || s.IgnoresErrors != nil {
		s.Branches = []*List{call(c.errorList(s.Errors))}
		c.table.ResumesAfterErrors = true
	}
	var successes []*List
	successIndexes := s.successes()
	for i, response := range s.Responses {
		if len(response.Routes) == 0 {
			continue
		}
		branch := call(c.list(response.Routes))
		s.Branches = append(s.Branches, branch)
		if slices.Contains(successIndexes, i) {
			successes = append(successes, branch)
		}
	}
	if s.AsksService() || s.MayBeLogin {
		s.findSuccess(successes)
	}
}

func (l *List) finish() {
	l.sumUp()
	l.findExactPaths()
}

// caller returns the step that runs the list, if there is exactly one.
func (l *List) caller() *Step {
	if len(l.Callers) != 1 {
		return nil
	}
	return l.Callers[0]
}

// hostIndex keeps the error routes of one site from counting for another.
type hostIndex struct {
	byHost       map[string]Reach
	anyHost, all Reach
}

func indexByHost(l *List) hostIndex {
	index := hostIndex{byHost: map[string]Reach{}}
	for _, r := range l.Routes {
		reach := r.Does &^ Onward
		index.all |= reach
		if !areExact(r.Hosts) {
			index.anyHost |= reach
		}
		for _, host := range r.Hosts {
			index.byHost[host] |= reach
		}
	}
	return index
}

func (index hostIndex) reachFor(hosts []string) Reach {
	if !areExact(hosts) {
		return index.all
	}
	reach := index.anyHost
	for _, host := range hosts {
		reach |= index.byHost[host]
	}
	return reach
}

func areExact(hosts []string) bool {
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, func(host string) bool { return strings.ContainsAny(host, "*{") })
}
