package guard

import (
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A refusalText names the rule, and never the URL.
type refusalText struct {
	proxyStatus string
	body        []byte
}

// refusalTexts are made once, since a scanner sends little else.
var refusalTexts = func() map[normalize.Rule]refusalText {
	texts := map[normalize.Rule]refusalText{}
	for rule := range normalize.AllRules.All() {
		texts[rule] = refusalText{
			proxyStatus: `caddy; error=http_request_error; details="` + rule.String() + `"`,
			body:        []byte((&normalize.Refusal{Rule: rule}).Error() + "\n"),
		}
	}
	return texts
}()

func (q *record) writeRefusal(w http.ResponseWriter, r *http.Request) error {
	text := refusalTexts[q.outcome.Cause.Rules.First()]
	header := w.Header()
	header["Proxy-Status"] = []string{text.proxyStatus}
	if q.server.hasErrorRoutes() {
		q.hideURL(r)
		if q.hasErrorPage(r) {
			return caddyhttp.Error(http.StatusBadRequest, q.stopError())
		}
	}
	header["Content-Type"] = []string{"text/plain; charset=utf-8"}
	delete(header, "Content-Encoding")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write(text.body) // only fails if the client has gone
	return nil
}

// hasErrorPage reports whether an error route would answer the refusal. If none did, Caddy would send an empty 400.
func (q *record) hasErrorPage(r *http.Request) (answers bool) {
	if isInErrorRoutes(r) { // Caddy sends the status of the first error
		return true
	}
	c := q.snapshot(r).copy()
	c.request = q.server.config.Errors.WithError(c.request, q.stopError())
	walk := route.Walk{
		Enters: func(rt *route.Route) bool {
			matches, _ := c.enters(rt)
			return matches && !rt.RunsBackEnd()
		},
		Passes: func(s *route.Step) bool {
			c.apply(s)
			answers = s.Ends() || s.Serves()
			return !answers
		},
	}
	walk.Along(q.server.table.Errors.Routes)
	return answers || q.server.table.ResumesAfterErrors
}
