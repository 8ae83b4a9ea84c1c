package audit

// The config says that a rule stops a request, and the log says that it was served. Either
// it got past, or the replay lacks something that the server had, such as a header or a
// valid login. A false alarm costs more than a miss, so this file looks for the latter.

import (
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// An evidence is what a line of a log says of its client.
type evidence struct {
	// unknown are the facts that it leaves open.
	unknown survey.Facts
	// hasPassword also goes by the user, since a log filter may have deleted the header.
	hasPassword    bool
	hasCredentials bool
}

func evidenceOf(e *accesslog.Entry, site *offline.Site) evidence {
	header := e.Header()
	found := evidence{
		unknown:        survey.Granted,
		hasPassword:    header["Authorization"] != nil || e.User() != "",
		hasCredentials: hasCredentials(header),
	}
	if header == nil {
		found.unknown |= survey.Headers
	}
	if header == nil || found.hasCredentials {
		found.unknown |= survey.Credentials
	}
	peer := e.RemoteIP()
	namesOnlyProxy := header == nil && e.ClientIP() == peer && site.IsProxy(peer)
	if peer == "" || namesOnlyProxy {
		found.unknown |= survey.Address
	}
	return found
}

func hasCredentials(header http.Header) bool {
	return slices.ContainsFunc(survey.CredentialHeaders, func(name string) bool { return header[name] != nil })
}

// strongest returns the first suspect that the request surely got past, or else the first that it may have.
func (e evidence) strongest(suspects []suspect) (strongest *suspect, isDoubtful bool) {
	for i := range suspects {
		s := &suspects[i]
		if !e.leavesDoubt(s) {
			return s, false
		}
		// A rule that needs no guard must be new or mended. All the traffic that it
		// rightly lets in can look like this, so there a doubt ends the matter.
		if strongest == nil && !s.needsNoGuard {
			strongest = s
		}
	}
	return strongest, strongest != nil
}

func (e evidence) leavesDoubt(s *suspect) bool {
	needs := s.needs
	if s.how == Login {
		needs |= survey.Headers
	}
	switch {
	case needs&e.unknown != 0:
		return true
	case s.needsNoGuard && needs&survey.Surroundings != 0:
		return true
	case s.login == nil:
		return false
	case s.needsNoGuard && !s.login.AsksForPassword(): // an auth service may let anyone in
		return true
	}
	return e.showsCredentialsFor(s.login)
}

// showsCredentialsFor is true for any that may have been valid.
func (e evidence) showsCredentialsFor(login *route.Step) bool {
	if login.AsksForPassword() {
		return e.hasPassword
	}
	return e.hasPassword || e.hasCredentials
}
