package guard

import (
	"maps"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// withholdHeaders is for each step that is about to serve the request.
func (q *record) withholdHeaders(r *http.Request, names []string, server *route.Step) {
	if len(names) == 0 {
		return
	}
	before := maps.Clone(r.Header)
	q.dropHeaders(r, names)
	// A plugin may change the same headers itself, so behind one they stay lost.
	if server.Kind == route.Unknown {
		return
	}
	maps.DeleteFunc(before, func(name string, values []string) bool { return len(values) == len(r.Header[name]) })
	q.withheld = before
}

// returnHeaders is for a request that comes back from a proxy, as to the error routes.
// Those may deny it for a header, and must route it as they would without the guard.
func (q *record) returnHeaders(r *http.Request) {
	if q.withheld != nil {
		maps.Copy(r.Header, q.withheld)
		q.withheld = nil
	}
}

// dropHeaders takes from the request what the client has sent under the given names. By its alias,
// the client could not have chosen those: they may be the identity that an auth service would have set.
func (q *record) dropHeaders(r *http.Request, names []string) {
	for _, name := range names {
		if !q.isClients(r, name) {
			continue
		}
		values := r.Header[name]
		r.Header[name] = values[len(values)-q.countSitesValues(name, values):]
		if len(r.Header[name]) == 0 {
			delete(r.Header, name)
		}
		for _, copied := range q.copiesOf(name) {
			r.Header.Del(copied)
		}
	}
}

func (q *record) isClients(r *http.Request, name string) bool {
	// The back end may need these for a login of its own, and verifies them itself.
	if name == "Authorization" || name == "Cookie" {
		return false
	}
	values := r.Header[name]
	return len(values) > q.countSitesValues(name, values)
}

// countSitesValues returns how many values at the end of a header the request's own way has put there.
func (q *record) countSitesValues(name string, values []string) (count int) {
	for ops := range q.headerChanges {
		for set, setValues := range ops.Set {
			if strings.EqualFold(set, name) && !quotes(setValues, name) {
				return len(values)
			}
		}
		for added, addedValues := range ops.Add {
			if strings.EqualFold(added, name) {
				count += len(addedValues)
			}
		}
	}
	return min(count, len(values))
}

// copiesOf returns the headers that the request's own way has made from one.
func (q *record) copiesOf(name string) (copies []string) {
	for ops := range q.headerChanges {
		for _, fields := range []http.Header{ops.Set, ops.Add} {
			for copied, values := range fields {
				if quotes(values, name) {
					copies = append(copies, copied)
				}
			}
		}
	}
	return copies
}

// quotes reports whether values hold the placeholder of a request header.
func quotes(values []string, header string) bool {
	return strings.Contains(strings.ToLower(strings.Join(values, "")), "{http.request.header."+strings.ToLower(header)+"}")
}

// headerChanges yields those of request_header and copy_headers on the request's way.
func (q *record) headerChanges(yield func(*headers.HeaderOps) bool) {
	for _, rt := range q.way.Routes {
		for _, s := range rt.Steps {
			if s.Kind == route.Sets && s.RequestHeaders != nil && !yield(s.RequestHeaders) {
				return
			}
		}
	}
}
