package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A site is one of the config's, while it is being checked.
type site struct {
	inquiry *inquiry
	server  *offline.Site
	name    string
	// index is its place among the sites of the config.
	index int
	// hosts are the site's first, and then those that its routes tell apart.
	hosts []string
	// routes are the top-level ones, and blocks the parts of the config that hold them.
	routes []*route.Route
	blocks []*source.Statement

	// steps are in the order in which Caddy tries them. first has the first way to each.
	steps []step
	first map[*route.Step]step
	// inside has the steps in each route, at any depth.
	inside map[*route.Route][]step
	// serving are the steps that hand out what rules are there to protect.
	serving    map[*route.Step]bool
	directives []step
	// platforms are those of the back ends. They are empty if nothing is known.
	platforms []reading.Platform
	// runsScripts means that the site has FastCGI, and asksDisk that it has a file matcher.
	runsScripts, asksDisk bool
	// forMissingFiles has, for a file server, the back end in the error routes that gets what it lacks.
	forMissingFiles map[*route.Step]*route.Step
	mayHandOnFiles  bool
	// pluginAnswers are the ways in which its plugins' matchers are made to answer.
	pluginAnswers []pluginAnswer

	clues    map[*route.Route][]survey.Clue
	rules    func() []*rule
	openings func() []opening
	// allowsBySuffix reports whether some opening is one for a suffix.
	allowsBySuffix func() bool
}

// A step is a handler, with the way to it and its place in the config.
type step struct {
	survey.Trail
	at *source.Statement
	// index is its place among the site's steps.
	index int
}

// anyHost is for a site that names none. No other site can have it.
const anyHost = "check.invalid"

func newSite(in *inquiry, server *offline.Site) *site {
	s := &site{
		inquiry: in, index: len(in.sites), server: server, name: server.String(), hosts: []string{anyHost},
		first: map[*route.Step]step{}, inside: map[*route.Route][]step{}, serving: map[*route.Step]bool{}, clues: map[*route.Route][]survey.Clue{},
		forMissingFiles: map[*route.Step]*route.Step{},
	}
	s.rules = sync.OnceValue(s.findRules)
	s.openings = sync.OnceValue(s.findOpenings)
	s.allowsBySuffix = sync.OnceValue(func() bool { return slices.ContainsFunc(s.openings(), isBySuffix) })
	if len(server.Hosts) > 0 {
		s.name += portOf(server)
		s.hosts = []string{offline.SampleHost(server.Hosts[0])}
	}
	return s
}

// portOf returns "" for that of HTTPS.
func portOf(server *offline.Site) string {
	listen := server.ListenAddresses()
	if len(listen) == 0 || strings.HasSuffix(listen[0], ":443") {
		return ""
	}
	return listen[0][max(0, strings.LastIndexByte(listen[0], ':')):]
}

// addRoute takes them in Caddy's order. The parts of a site share some.
func (s *site) addRoute(r *route.Route) {
	if len(s.routes) == 0 || s.routes[len(s.routes)-1].Index < r.Index {
		s.routes = append(s.routes, r)
	}
}

func (s *site) readSteps() {
	trails := survey.Trails(s.routes)
	s.blocks = s.inquiry.config.BlocksOf(s.server)
	for i, t := range trails {
		st := step{t, s.inquiry.config.StatementOf(t.Step), i}
		s.steps = append(s.steps, st)
		if _, isKnown := s.first[t.Step]; !isKnown {
			s.first[t.Step] = st
		}
		for _, r := range t.Routes {
			s.readRoute(r, st)
		}
		if t.Step.Kind == route.Normalizes {
			s.directives = append(s.directives, st)
			s.platforms = append(s.platforms, options.Of(t.Step.Handler).Backend...)
		}
		s.runsScripts = s.runsScripts || t.Step.FastCGI
	}
	for _, st := range s.steps {
		s.serving[st.Step] = st.Step.Kind == route.Proxies || st.Step.Kind == route.ServesFiles || s.isAnsweringPlugin(st)
	}
	if len(s.platforms) == 0 {
		s.platforms = s.inquiry.backend
	}
	s.pluginAnswers = s.findPluginAnswers()
	for _, st := range s.steps {
		s.findMissingFileRoute(st)
	}
}

func (s *site) readRoute(r *route.Route, st step) {
	s.inside[r] = append(s.inside[r], st)
	if len(s.inside[r]) > 1 {
		return
	}
	s.asksDisk = s.asksDisk || r.Reads.Has(route.Disk)
	if len(r.Hosts) > 0 {
		s.hosts = appendNew(s.hosts, offline.SampleHost(r.Hosts[0]))
	}
	clues := survey.CluesOf(r)
	for i, c := range clues {
		if c.Syntax == route.Glob {
			clues[i].Text = st.at.AsWritten(c.Text)
		}
		// The clues of a matcher share these, in their own order.
		if j := slices.IndexFunc(c.Alternatives, func(p route.Pattern) bool { return p.Text == c.Text }); j >= 0 {
			c.Alternatives[j].Text = clues[i].Text
		}
	}
	s.clues[r] = clues
}

// isAnsweringPlugin reports whether a step is a plugin behind which its block has nothing to answer a request.
func (s *site) isAnsweringPlugin(st step) bool {
	if st.Step.Kind != route.Unknown || isLoginPlugin(st) {
		return false
	}
	others := s.steps
	for _, r := range st.Routes {
		if r.Source.Group != "" {
			others = s.inside[r]
		}
	}
	return !slices.ContainsFunc(others, func(other step) bool {
		mayAnswer := other.Step.Ends() || other.Step.Kind == route.Unknown
		return other.index > st.index && mayAnswer
	})
}

// platformsAt returns those that the back end of a step may be on.
func (s *site) platformsAt(end *route.Step) []reading.Platform {
	if end != nil && end.FastCGI {
		return []reading.Platform{reading.PHP}
	}
	return s.platforms
}

// platformsForGuard are what `backend` should say in the site.
func (s *site) platformsForGuard() []reading.Platform {
	if len(s.platforms) > 0 && s.runsScripts {
		return appendNew(slices.Clone(s.platforms), reading.PHP)
	}
	return s.platforms
}

// blockOf returns the part of the site to which a directive for a step would be added.
func (s *site) blockOf(st step) *source.Statement {
	if block := st.at.Outermost(); slices.Contains(s.blocks, block) {
		return block
	}
	return s.blocks[0]
}

// directoriesOf returns those under which a request may get to the step.
func (s *site) directoriesOf(st step) []string {
	var clues [][]survey.Clue
	for _, r := range st.Routes {
		clues = append(clues, s.cluesOf(r))
	}
	return directoriesOf(clues)
}

// cluesOf leaves out the patterns that do not say what their author meant, and those for which the disk decides.
func (s *site) cluesOf(r *route.Route) []survey.Clue {
	if r.Reads.Has(route.Disk) && r.Name == "" && !r.Does.Has(route.Check) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.clues[r]), isMistaken)
}

// cluesTo returns those of all routes to the step.
func (s *site) cluesTo(st step) (clues []survey.Clue) {
	for _, r := range st.Routes {
		clues = append(clues, s.cluesOf(r)...)
	}
	return clues
}

// hostsOf returns those for which a request may get to the step.
func (s *site) hostsOf(st step) []string {
	for _, r := range slices.Backward(st.Routes) {
		if len(r.Hosts) > 0 && !r.Source.Terminal {
			return []string{offline.SampleHost(r.Hosts[0])}
		}
	}
	return s.hosts
}

// matcher shows what the routes to the step ask of the URL.
func (st step) matcher() string {
	var names []string
	for _, r := range st.Routes {
		if r.Name == "" && r.Reads.Has(route.Disk) {
			names = append(names, "file")
		}
		if r.Name == "" {
			continue
		}
		words := strings.Split(r.Name, " ")
		for i, word := range words {
			if slices.ContainsFunc(r.Patterns, func(p route.Pattern) bool { return p.Syntax == route.Glob && p.Text == word }) {
				words[i] = st.at.AsWritten(word)
			}
		}
		names = append(names, strings.Join(words, " "))
	}
	return strings.Join(names, " and ")
}

func (st step) directive() string {
	if st.at.IsJSON() || st.at.Parent == nil {
		return survey.Directives(st.Step)[0]
	}
	return st.at.Name()
}

// title names the step in a message, with the one of its patterns that the message is about.
func (st step) title(clue survey.Clue) string {
	if clue.Matcher == nil {
		return "`" + st.directive() + "`"
	}
	return "`" + st.directive() + "` for " + clue.Text
}

// readsURL reports whether the URL decides if a request gets to the step.
func (st step) readsURL() bool {
	return slices.ContainsFunc(st.Routes, func(r *route.Route) bool { return r.Reads.Has(route.URL) })
}

func asksAboutClient(r *route.Route) bool {
	return survey.ClientMatchers(r) != nil
}
