package check

import (
	"cmp"
	"math"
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
	inquiry *Inquiry
	server  *offline.Site
	name    string
	// index is its place among the sites of the config.
	index int
	// hosts are clients for some of the site's, with the usual one first.
	hosts []survey.Client
	// routes are the top-level ones, and blocks the parts of the config that hold them.
	routes []*route.Route
	blocks []*source.Statement

	// steps are in the order in which Caddy tries them. first has the first way to each.
	steps []step
	first map[*route.Step]step
	about map[*route.Route]*routeFacts
	// size is the number of its steps and patterns.
	size int
	// serving are the steps that hand out what rules are there to protect.
	serving    map[*route.Step]bool
	directives []step
	// hints are for the paths that each rewrite changes. firstRewrite is the index of the first.
	hints        map[*route.Step][]*survey.Matcher
	firstRewrite int
	copies       []pathCopy
	// indexes are the names of its index files.
	indexes []string
	// platforms are those of the back ends. They are empty if nothing is known.
	platforms []reading.Platform
	// runsScripts means that the site has FastCGI, and asksDisk that it has a file matcher.
	runsScripts, asksDisk bool
	// forMissingFiles has, for a file server, the back end in the error routes that gets what it lacks.
	forMissingFiles map[*route.Step]*route.Step
	mayHandOnFiles  bool

	rules    func() []*rule
	openings func() *openings
	// allowed are the requests that a list of expectations wants served.
	allowed []request
	drafts  []*draft
}

// routeFacts are what is known of a route.
type routeFacts struct {
	sets survey.Sets
	// clues are all its patterns, and steps those inside it, at any depth.
	clues []*survey.Clue
	steps []step
	// prefix is how all paths start that enter it.
	prefix string
	// isForHost means that it asks for nothing else.
	isForHost bool
	// changes means that one of its steps changes the path, the headers or the vars.
	changes bool
	// copiedAt is where a copy of the path is made that the matchers read and no search can follow, or nil.
	copiedAt *Place
}

type pathCopy struct {
	survey.Copy
	at Place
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

func newSite(in *Inquiry, server *offline.Site) *site {
	s := &site{
		inquiry: in, index: len(in.sites), server: server, name: server.String(), firstRewrite: math.MaxInt,
		first: map[*route.Step]step{}, about: map[*route.Route]*routeFacts{}, serving: map[*route.Step]bool{},
		hints: map[*route.Step][]*survey.Matcher{}, forMissingFiles: map[*route.Step]*route.Step{},
	}
	s.rules = sync.OnceValue(s.findRules)
	s.openings = sync.OnceValue(s.findOpenings)
	for _, host := range server.Hosts {
		s.hosts = append(s.hosts, survey.Client{Host: survey.SampleHost(host)})
	}
	if s.hosts == nil {
		s.hosts = []survey.Client{{Host: anyHost}}
	} else {
		s.name += portOf(server)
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
	s.blocks = s.inquiry.config.BlocksOf(s.server)
	for r, st := range route.Within(s.routes) {
		if st == nil {
			s.about[r] = &routeFacts{sets: survey.SetsOf(r), isForHost: len(r.Sets) > 0 && r.AsksOnlyForHost()}
		}
	}
	for i, t := range survey.Trails(s.routes) {
		st := step{t, s.inquiry.config.StatementOf(t.Step), i}
		s.addStep(st)
		for _, made := range survey.CopiesOfPath(t.Step) {
			s.copies = append(s.copies, pathCopy{made, st.at.Place})
		}
		for _, name := range survey.IndexNames(t.Step) {
			s.indexes = appendNew(s.indexes, name)
		}
	}
	for _, st := range s.steps {
		s.serving[st.Step] = st.Step.Kind == route.Proxies || st.Step.Kind == route.ServesFiles || s.isAnsweringPlugin(st)
	}
	if len(s.platforms) == 0 {
		s.platforms = s.inquiry.backend
	}
	for _, st := range s.steps {
		s.findMissingFileRoute(st)
	}
}

func (s *site) addStep(st step) {
	s.steps = append(s.steps, st)
	s.size++
	if _, isKnown := s.first[st.Step]; !isKnown {
		s.first[st.Step] = st
	}
	changes := st.Step.Kind == route.Rewrites || st.Step.Kind == route.Sets
	for _, r := range st.Routes {
		about := s.about[r]
		if about.steps == nil {
			about.readMatchers(st, s.copies)
			s.size += len(about.clues)
		}
		about.steps = append(about.steps, st)
		about.changes = about.changes || changes
		s.asksDisk = s.asksDisk || r.Reads.Has(route.Disk)
	}
	if st.Step.Rewrite != nil {
		s.hints[st.Step] = hintsOf(st.Step)
	}
	if st.Step.Kind == route.Rewrites {
		s.firstRewrite = min(s.firstRewrite, st.index)
	}
	if st.Step.Kind == route.Normalizes {
		s.directives = append(s.directives, st)
		s.platforms = append(s.platforms, options.Of(st.Step.Handler).Backend...)
	}
	s.runsScripts = s.runsScripts || st.Step.FastCGI
}

// readMatchers takes the first step inside the route.
func (about *routeFacts) readMatchers(st step, copies []pathCopy) {
	if len(about.sets) == 1 && len(about.sets[0]) > 0 && len(about.sets[0][0].Clues) == 1 {
		about.prefix = about.sets[0][0].Clues[0].Prefix
	}
	for m := range about.sets.All() {
		for _, c := range m.Clues {
			c.Text = st.at.AsWritten(c.Text)
		}
		about.clues = append(about.clues, m.Clues...)
		for _, made := range copies {
			switch {
			case !m.Reads(made.Name):
			case made.Inputs != nil:
				m.Hints = append(m.Hints, made.Inputs)
			default:
				m.IsOpaque, about.copiedAt = true, &made.at
			}
		}
	}
}

// changesRequest reports whether a request may come out of a route with another path, other headers or other vars.
func (s *site) changesRequest(r *route.Route) bool {
	return r.Does.Has(route.Onward) && r.Does.Has(route.Rewrite|route.Change) && !r.Source.Terminal && s.about[r].changes
}

// isAnsweringPlugin reports whether a step is a plugin behind which its block has nothing to answer a request.
func (s *site) isAnsweringPlugin(st step) bool {
	if st.Step.Kind != route.Unknown || isLoginPlugin(st) {
		return false
	}
	others := s.steps
	for _, r := range st.Routes {
		if r.Source.Group != "" {
			others = s.about[r].steps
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

// cluesTo returns those of all routes to the step, but for the ones that do not say what their author meant.
func (s *site) cluesTo(st step) (clues []*survey.Clue) {
	for _, r := range st.Routes {
		clues = append(clues, s.about[r].clues...)
	}
	return slices.DeleteFunc(clues, isMistaken)
}

// matchersOf returns those of routes for which isWanted holds.
func (s *site) matchersOf(routes []*route.Route, isWanted func(*survey.Matcher) bool) (found []*survey.Matcher) {
	for _, r := range routes {
		found = slices.AppendSeq(found, s.about[r].sets.All())
	}
	return slices.DeleteFunc(found, func(m *survey.Matcher) bool { return !isWanted(m) })
}

// asksAboutClient reports whether a matcher of the routes asks for more than the URL, the host and the disk.
func (s *site) asksAboutClient(routes ...*route.Route) bool {
	return len(s.matchersOf(routes, isAboutClient)) > 0
}

func isAboutClient(m *survey.Matcher) bool {
	return m.Subject >= survey.Method
}

// matcherOf shows what the routes to a step ask of the URL.
func (s *site) matcherOf(st step) string {
	var names []string
	for _, r := range st.Routes {
		if r.Name == "" && r.Reads.Has(route.Disk) {
			names = append(names, "file")
		}
		asWritten := map[string]string{}
		for _, c := range s.about[r].clues {
			asWritten[strings.ToLower(c.Text)] = c.Text
		}
		words := strings.Split(r.Name, " ")
		for i, word := range words {
			words[i] = cmp.Or(asWritten[word], word)
		}
		if r.Name != "" {
			names = append(names, strings.Join(words, " "))
		}
	}
	return strings.Join(names, " and ")
}

func (st step) directive() string {
	if st.at.IsJSON() || st.at.Parent == nil {
		return survey.Directive(st.Step)
	}
	return st.at.Name()
}

// title names the step in a message, with the one of its patterns that the message is about.
func (st step) title(clue *survey.Clue) string {
	if clue.Matcher == nil {
		return "`" + st.directive() + "`"
	}
	return "`" + st.directive() + "` for " + clue.Text
}

// readsURL reports whether the URL decides if a request gets to the step.
func (st step) readsURL() bool {
	return slices.ContainsFunc(st.Routes, func(r *route.Route) bool { return r.Reads.Has(route.URL) })
}

// findMissingFileRoute notes the back end in the error routes, if any, that gets what the file server lacks.
func (s *site) findMissingFileRoute(files step) {
	if files.Step.Kind != route.ServesFiles || !files.Step.Ends() || !files.Step.Route.Entering.Has(route.BackEnd) {
		return
	}
	s.mayHandOnFiles = true
	for _, j := range s.requestsFor(files) {
		if result := s.serve(j.request); result.End != nil && result.End.Kind == route.Proxies && result.Target == j.request.target {
			s.forMissingFiles[files.Step] = result.End
			s.serving[result.End] = true
			s.first[result.End] = files
			return
		}
	}
}
