package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A site is one of the config's, while it is being checked.
type site struct {
	server *offline.Site
	name   string
	// hosts are the site's first, and then those that its routes tell apart.
	hosts  []string
	routes []*route.Route
	at     *source.Statement
	// steps are in the order in which Caddy tries them.
	steps      []step
	directives map[*route.Step]directive
	disk       *pretendDisk
}

// A step is a handler, with the way to it and its place in the config.
type step struct {
	survey.Trail
	at *source.Statement
}

// anyHost is for a site that names none. No other site can have it.
const anyHost = "check.invalid"

// sitesOf joins example.com and example.com/admin/*, which Caddy keeps apart.
func sitesOf(config *offline.Config, locator source.Locator, disk *pretendDisk) (sites []*site) {
	byAddress := map[string]*site{}
	for _, part := range config.Sites {
		address := fmt.Sprint(part.Hosts, part.ListenAddresses())
		s := byAddress[address]
		if s == nil {
			s = &site{server: part, disk: disk, directives: map[*route.Step]directive{}}
			byAddress[address], sites = s, append(sites, s)
		}
		for _, r := range part.Routes {
			s.routes = appendNew(s.routes, r)
		}
	}
	for _, s := range sites {
		s.readAddress()
		s.readSteps(locator)
	}
	return sites
}

func (s *site) readAddress() {
	listen := s.server.ListenAddresses()
	port := ""
	if len(listen) > 0 {
		port = listen[0][max(0, strings.LastIndexByte(listen[0], ':')):]
	}
	if len(s.server.Hosts) == 0 {
		s.name, s.hosts = strings.Join(listen, ", "), []string{anyHost}
		return
	}
	s.name, s.hosts = strings.Join(s.server.Hosts, ", "), []string{offline.SampleHost(s.server.Hosts[0])}
	if port != ":443" {
		s.name += port
	}
}

func (s *site) readSteps(locator source.Locator) {
	trails, host := survey.Trails(s.routes), ""
	if len(s.server.Hosts) > 0 {
		host = s.server.Hosts[0]
	}
	var places []*source.Statement
	s.at, places = locator.Locate(host, s.server.ListenAddresses(), trails)
	for i, t := range trails {
		if s.steps = append(s.steps, step{t, places[i]}); t.Step.Kind == route.Normalizes {
			s.directives[t.Step] = readDirective(s.steps[i])
		}
	}
	for _, r := range s.allRoutes() {
		if len(r.Hosts) > 0 {
			s.hosts = appendNew(s.hosts, offline.SampleHost(r.Hosts[0]))
		}
	}
}

func (s *site) allRoutes() (all []*route.Route) {
	for _, st := range s.steps {
		for _, r := range st.Routes {
			all = appendNew(all, r)
		}
	}
	return all
}

// finding returns one with all that its site and its place tell.
func (s *site) finding(level Level, kind Kind, at *source.Statement, matcher string, witness request) Finding {
	f := Finding{Level: level, Kind: kind, Site: s.name, Place: placeOf(at), Matcher: matcher, Witness: Witness{Target: witness.target}}
	f.Lines = []Place{f.Place}
	if witness.method != methods[0] {
		f.Method = witness.method
	}
	if witness.host != s.hosts[0] {
		f.Host = witness.host
	}
	return f
}

// matcher shows what the routes to the step ask of the URL.
func (st step) matcher() string {
	var names []string
	for _, r := range st.Routes {
		if r.Name != "" {
			names = append(names, r.Name)
		}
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

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
