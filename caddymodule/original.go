package caddymodule

import (
	"net/http"
	"net/url"
	"reflect"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/target"
)

// An original is Caddy's copy of the request from before any handler. FastCGI,
// error routes and the redirects of file_server read it instead of the request.
type original struct {
	wire string   // the target on the wire, which no handler can change
	url  *url.URL // which this one does
}

var wireField, urlField = requestField("RequestURI"), requestField("URL")

func requestField(name string) int {
	field, _ := reflect.TypeFor[http.Request]().FieldByName(name)
	return field.Index[0]
}

// originalOf reads its two fields in place. A type assertion would copy the
// whole request twice, which takes longer than the scan of a typical target.
func originalOf(r *http.Request) original {
	stored := r.Context().Value(caddyhttp.OriginalRequestCtxKey)
	if _, ok := stored.(http.Request); !ok {
		return original{r.RequestURI, r.URL}
	}
	fields := reflect.ValueOf(stored)
	u, _ := reflect.TypeAssert[*url.URL](fields.Field(urlField))
	return original{fields.Field(wireField).String(), u}
}

func originalMethod(r *http.Request) string {
	if stored, ok := r.Context().Value(caddyhttp.OriginalRequestCtxKey).(http.Request); ok {
		return stored.Method
	}
	return r.Method
}

// isAsSent reports whether the target on the wire is still that of r, so that
// it need not be pieced together from the URL.
func (o original) isAsSent(r *http.Request) bool {
	return r.RequestURI == o.wire && target.Same(r.URL, o.url)
}
