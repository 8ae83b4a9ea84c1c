package route

import "slices"

// doesOnly reports whether the route does nothing but allowed, and shuts out no other.
func (r *Route) doesOnly(allowed Reach) bool {
	return !r.shutsOut && r.Does&^(allowed|Watched|QueryMatcher|OddPaste|Onward) == 0
}

// IsCosmetic reports whether the route only sets response headers, compresses or affects logs.
func (r *Route) IsCosmetic() bool {
	return r.doesOnly(0)
}

// OnlyCaches reports whether the route is cosmetic but for a cache, which picks no other back end.
func (r *Route) OnlyCaches() bool {
	return r.doesOnly(BackEnd | Plugin | failure)
}

// OnlySetsLimits reports whether the route is cosmetic but for limits on the size of a body or on time.
func (r *Route) OnlySetsLimits() bool {
	return r.doesOnly(limit | failure)
}

// OnlyProtects reports whether entering the route can stop a request, but not help it on.
func (r *Route) OnlyProtects() bool {
	return r.doesOnly(Check | inspection | Change | requestHeaders | Directive | failure)
}

// MayProtect reports whether the route denies or authenticates, or has a plugin that may.
func (r *Route) MayProtect() bool {
	return r.Does.Has(Check | Plugin)
}

// HasCheck reports whether the route denies, authenticates or redirects outsiders.
func (r *Route) HasCheck() bool {
	return r.Does.Has(Check | outsiderRedirect)
}

// RedirectsOutsiders reports whether the route is like a `redir` under `not remote_ip`.
func (r *Route) RedirectsOutsiders() bool {
	return r.exemptsClients && r.Does.Has(redirect) && !r.Does.Has(Serving|Onward)
}

// ChecksOnlyWhatItNames reports whether the route has a check that counts for no other aliases than its own.
func (r *Route) ChecksOnlyWhatItNames() bool {
	return r.Does.Has(inspection | outsiderRedirect)
}

// NamesAliases reports whether an alias that the route's patterns match could meet a check, here or further on.
func (r *Route) NamesAliases() bool {
	leadsToCheck := r.Ahead().Has(Check) || r.HasCheck()
	return leadsToCheck && r.mayNameAliases()
}

// NamesAliasesForHeaders reports whether such an alias could have its request headers changed.
func (r *Route) NamesAliasesForHeaders() bool {
	return r.mayNameAliases() && r.Ahead().Has(requestHeaders)
}

func (r *Route) mayNameAliases() bool {
	return len(r.PathMatchers) > 0 && !r.OnlySetsLimits()
}

// LogsIn reports whether one of the route's own steps authenticates.
func (r *Route) LogsIn() bool {
	return r.Does.Has(Check) && slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Kind == Authenticates || s.MayBeLogin })
}

// Ahead is what may follow once the route is asked, whatever the answer.
func (r *Route) Ahead() Reach {
	return r.Entering | r.Skipping
}

// ServesFilesBySuffix reports whether the route is like `handle *.css { file_server }`.
func (r *Route) ServesFilesBySuffix() bool {
	return r.bySuffix && r.Does.Has(Files) && !r.Does.Has(BackEnd|Check|Onward)
}

// RunsBackEnd reports whether one of the route's own steps, not a nested one, sends the request
// to a back end. copy_response only passes on what one has answered.
func (r *Route) RunsBackEnd() bool {
	return slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.IsBackEnd() && s.Upstreams != nil })
}

// RunsPlugin reports whether one of the route's own steps is a handler that may do anything.
func (r *Route) RunsPlugin() bool {
	return r.Does.Has(Plugin) && slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Kind == Unknown })
}

// HidesRewrite reports whether a back end or the files of the route may get the result of a rewrite before Caddy asks another matcher.
func (r *Route) HidesRewrite() bool {
	if !r.Does.Has(Rewrite | proxyRewrite) {
		return false
	}
	// Stripping a prefix resolves the dots that it uncovers, and hidden ones mean nothing to files.
	mayMakeDots := func(s *Step) bool { return s.Rewrite != nil && s.Rewrite.StripPathPrefix == "" || s.Inner != nil }
	isFileServer := func(s *Step) bool { return s.Kind == ServesFiles }
	return slices.ContainsFunc(r.Steps, (*Step).IsBackEnd) || slices.ContainsFunc(r.Steps, isFileServer) && slices.ContainsFunc(r.Steps, mayMakeDots)
}

// IsInTable is false for a route of [ForPatterns].
func (r *Route) IsInTable() bool {
	return r.List != nil
}

// IsTopLevel reports whether the route is in no other.
func (r *Route) IsTopLevel() bool {
	return len(r.List.Callers) == 0
}

// OnlyPicksSite reports whether the route is like that of a Caddyfile's site, or Caddy's
// own redirect to HTTPS: its matchers ignore the URL, and it only nests or redirects.
func (r *Route) OnlyPicksSite() bool {
	if r.Reads.Has(URL) || len(r.Steps) > 1 {
		return false
	}
	// In a site with no host, a `handle` block is a top-level route too.
	isBlock := r.group != "" || !r.AsksOnlyForHost()
	if isBlock && !r.terminal {
		return false
	}
	return !slices.ContainsFunc(r.Steps, func(s *Step) bool {
		isSubroute := s.Kind == Nests && s.Invokes == ""
		return !isSubroute && s.Kind != Redirects
	})
}

// ShutOut yields the later routes of r's group, which Caddy does not ask about a request that enters r.
func (r *Route) ShutOut(yield func(*Route) bool) {
	if r.group == "" || !r.shutsOut {
		return
	}
	for _, sibling := range r.List.Routes[r.Index+1:] {
		if sibling.IsInGroupOf(r) && !yield(sibling) {
			return
		}
	}
}

// IsInGroupOf reports whether a request can enter only one of the two routes.
func (r *Route) IsInGroupOf(other *Route) bool {
	return r.group != "" && r.group == other.group
}

// Later yields the routes that a request which skips r may be asked about with the same path.
// A block that has path patterns stands for the routes inside it.
func (r *Route) Later(yield func(*Route) bool) {
	seen := map[*List]bool{}
	for !seen[r.List] {
		seen[r.List] = true
		if !yieldUpToRewrite(r.List.Routes[r.Index+1:], seen, yield) {
			return
		}
		caller := r.List.caller()
		if caller == nil || caller.Route.terminal || r.List.does.Has(Rewrite) {
			return
		}
		r = caller.Route
	}
}

func yieldUpToRewrite(routes []*Route, seen map[*List]bool, yield func(*Route) bool) (goesOn bool) {
	for _, r := range routes {
		if !yield(r) {
			return false
		}
		for _, s := range r.Steps {
			if s.Kind == Rewrites && len(r.Sets) == 0 {
				return true
			}
			if s.Inner == nil || seen[s.Inner] || r.HasPatterns() {
				continue
			}
			seen[s.Inner] = true
			if !yieldUpToRewrite(s.Inner.Routes, seen, yield) {
				return false
			}
		}
	}
	return true
}

// ServiceJustAsked returns the auth service whose answer r is the first route to handle, or nil.
func (r *Route) ServiceJustAsked() *Step {
	if caller := r.List.caller(); r.Index == 0 && caller != nil && caller.AsksService() {
		return caller
	}
	return nil
}

// KeepsRequests reports whether a request that enters the route can reach no back end behind it.
func (r *Route) KeepsRequests() bool {
	return !r.whenDone.then(r.in.after).Has(BackEnd) || r.answersAll(0)
}

// answersAll is false where in doubt. Unlike Does, it knows that the last `handle` of a group takes all that are left.
func (r *Route) answersAll(depth int) bool {
	if !r.Does.Has(Onward) {
		return true
	}
	const deepest = 4
	return depth < deepest && slices.ContainsFunc(r.Steps, func(s *Step) bool {
		return s.Inner != nil && s.Inner.answersAll(depth+1)
	})
}

func (l *List) answersAll(depth int) bool {
	handsOn := map[string]bool{} // by group
	for _, r := range l.Routes {
		answers := r.answersAll(depth)
		if answers && len(r.Sets) == 0 && !handsOn[r.group] {
			return true
		}
		if !answers && r.group != "" {
			handsOn[r.group] = true
		}
	}
	return false
}
