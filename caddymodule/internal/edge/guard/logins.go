package guard

import (
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
)

// maxLogins is how many the twins of one request may run. Each costs a question to a service, or a bcrypt.
const maxLogins = 16

// A password is the credentials that one basic_auth has taken. Its answer does not depend on the URL.
type password struct {
	step          *route.Step
	authorization string
}

// loginsOf returns how many the twins will run, by what their first walks have met.
func loginsOf(twins []*twin) (count int) {
	passwords := map[*route.Step]bool{}
	for _, t := range twins {
		for _, c := range t.checks {
			switch {
			case t.hasStandIns, c.step == nil, c.step.Kind != route.Authenticates:
			case c.step.AsksForPassword():
				passwords[c.step] = true
			default:
				count++
			}
		}
	}
	return count + len(passwords)
}

// logIn reports whether a login lets the twin on.
func (w *twinWalk) logIn(s *route.Step) bool {
	r := w.copy.request
	given := password{s, r.Header.Get("Authorization")}
	if s.AsksForPassword() && w.q.hasPassed(given, w.door) {
		user, _, _ := r.BasicAuth()
		target.Replacer(r).Set("http.auth.user.id", user)
		return true
	}
	w.q.loginsRun++
	if w.q.loginsRun > maxLogins || !w.run(s) {
		return false
	}
	w.q.passwords = append(w.q.passwords, given)
	return true
}

// hasPassed reports whether the request or one of its twins has got past a basic_auth with a password.
func (q *record) hasPassed(p password, d *door) bool {
	// A request that has failed a login goes on too, but only through error routes.
	hasNotFailed := !d.isErrorRoute && !q.server.table.ResumesAfterErrors
	isOwn := p.authorization == q.first.Header.Get("Authorization")
	if hasNotFailed && isOwn && q.hasRun(func(s *route.Step) bool { return s == p.step }) {
		return true
	}
	return slices.Contains(q.passwords, p)
}
