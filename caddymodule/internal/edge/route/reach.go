package route

import "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/paste"

// A Reach is a set of things that a request may meet.
type Reach uint32

// What a request may meet.
const (
	// BackEnd is a proxy that answers, or a handler that we do not know.
	BackEnd Reach = 1 << iota
	// Files is a file server.
	Files
	// Content is an answer of Caddy's own that is neither a denial nor a redirect.
	Content
	// Check is a step that denies or authenticates.
	Check
	// Plugin is a handler that we do not know.
	Plugin
	// Directive is normalize_url.
	Directive
	// Rewrite is a step that changes the URL for those behind it.
	Rewrite
	// Change is a step that may set the headers or vars of the request.
	Change

	// Watched is all that the guard must see: a matcher of the URL, a rewrite, an auth service or a plugin.
	Watched

	// QueryMatcher is one that reads the query.
	QueryMatcher
	// OddPaste is a step that must be judged if the path is odd. One that always must is Watched.
	OddPaste

	// limit bounds the size of the body, or time.
	limit
	// inspection is a Check that is a plugin.
	inspection
	// redirect is redir, and outsiderRedirect one that is meant to keep outsiders away.
	redirect
	outsiderRedirect
	// requestHeaders is request_header or header_up.
	requestHeaders
	// proxyRewrite is a back end that changes the URL for itself.
	proxyRewrite
	// effect is anything that is neither cosmetic, a limit, a check, nor the directive.
	effect
	// failure leads to the error routes.
	failure
	// Onward means that the request may come out at the far end.
	Onward
)

// Serving is all that gives a client something of the site's.
const Serving = BackEnd | Files | Content

// Has reports whether the two sets share a member.
func (r Reach) Has(other Reach) bool {
	return r&other != 0
}

// then returns the reach of r followed by next.
func (r Reach) then(next Reach) Reach {
	if !r.Has(Onward) {
		return r
	}
	return r&^Onward | next
}

var reachOfKind = [...]Reach{
	Unknown:       BackEnd | Plugin | Watched | Change | effect | failure | Onward,
	Cosmetic:      Onward,
	Limits:        limit | failure | Onward,
	Passes:        effect | failure | Onward,
	Sets:          Change | effect | Onward,
	Rewrites:      Rewrite | effect | Onward,
	Nests:         0,
	Intercepts:    effect | Onward,
	Normalizes:    Directive | Onward,
	Inspects:      Check | inspection | Watched | failure | Onward,
	Denies:        Check | failure,
	Authenticates: Check | Change | failure | Onward,
	Redirects:     redirect | effect,
	Answers:       Content | effect,
	ServesFiles:   Files | effect | failure,
	Proxies:       BackEnd | effect | failure,
}

func (s *Step) sumUp() {
	s.does = reachOfKind[s.Kind]
	if s.onlyCaches {
		s.does &^= Change | effect
	}
	if s.MayBeLogin {
		s.does |= Check
	}
	if s.HandsOn {
		s.does |= Onward
	}
	if s.Rewrite != nil || s.Pastes == paste.Always {
		s.does |= Watched
	}
	if s.Pastes == paste.IfOdd {
		s.does |= OddPaste
	}
	if s.RequestHeaders != nil && s.Kind != Authenticates {
		s.does |= requestHeaders
	}
	if s.Kind == Proxies && s.Rewrite != nil {
		s.does |= proxyRewrite
	}
	if s.Inner != nil {
		s.does |= s.Inner.does
	}
	for _, branch := range s.Branches {
		switch {
		case s.Kind != Authenticates:
			s.does |= branch.does
		case branch == s.Success: // copying the user's headers is part of the check
			s.does |= branch.does & (BackEnd | Plugin | Files | Directive | Rewrite | Watched | QueryMatcher)
		default: // and so is a login page, however it is served
			s.does |= branch.does & Directive
		}
	}
}

func reachOf(steps []*Step) Reach {
	reach := Onward
	for _, s := range steps {
		reach = reach.then(s.does)
	}
	return reach
}

// sumUp goes backwards, so that each route knows what its later siblings do.
func (l *List) sumUp() {
	rest := Onward
	restWithout := map[string]Reach{} // for a request that has claimed a group
	for i := len(l.Routes) - 1; i >= 0; i-- {
		r := l.Routes[i]
		r.Does = reachOf(r.Steps)
		if r.RedirectsOutsiders() {
			r.Does |= outsiderRedirect
		}
		r.whenSkipped = rest
		r.whenDone = rest
		if without, hasRivals := restWithout[r.group]; hasRivals {
			r.whenDone = without
			r.shutsOut = true
		} else if r.group != "" {
			restWithout[r.group] = rest
		}
		if r.terminal {
			r.whenDone = 0
			r.shutsOut = true
		}
		for group, without := range restWithout {
			if group != r.group {
				restWithout[group] = r.before(without, without)
			}
		}
		rest = r.before(r.whenDone, rest)
	}
	l.does = rest
}

// before returns the reach of r and what follows it. Any route of a group may be skipped.
func (r *Route) before(whenDone, whenSkipped Reach) Reach {
	reach := r.asks() | r.ifSkippable(whenSkipped)
	if r.terminal {
		return reach | r.Does.then(0) | effect
	}
	return reach | r.Does.then(whenDone)
}

func (r *Route) asks() Reach {
	switch {
	case r.Reads.Has(Query):
		return Watched | QueryMatcher
	case r.Reads.Has(URL):
		return Watched
	}
	return 0
}

func (r *Route) ifSkippable(whenSkipped Reach) Reach {
	if len(r.Sets) == 0 && r.group == "" {
		return 0
	}
	return whenSkipped
}

// surroundings are what follows a list, and what an error in it leads to.
type surroundings struct {
	after, onError Reach
}

func (s surroundings) ahead(within Reach) Reach {
	reach := within.then(s.after)
	if reach.Has(failure) {
		reach |= s.onError
	}
	return reach
}

// place tells r and the routes inside it what lies ahead. A named route stands in
// many places, which add up. They can only grow a few times, so this ends soon.
func (r *Route) place(in surroundings) {
	in = surroundings{in.after | r.in.after, in.onError | r.in.onError}
	if r.placed && in == r.in {
		return
	}
	r.in = in
	r.placed = true
	r.Entering = in.ahead(r.Does.then(r.whenDone))
	r.Skipping = in.ahead(r.whenSkipped)
	for _, s := range r.Steps {
		inside := surroundings{reachOf(s.Rest()).then(r.whenDone).then(in.after), in.onError}
		for _, branch := range s.Branches {
			branch.place(inside)
		}
		if s.Inner != nil {
			for _, errorRoutes := range s.Branches {
				inside.onError |= inside.ahead(errorRoutes.does)
			}
			s.Inner.place(inside)
		}
	}
}

func (l *List) place(in surroundings) {
	for _, r := range l.Routes {
		r.place(in)
	}
}
