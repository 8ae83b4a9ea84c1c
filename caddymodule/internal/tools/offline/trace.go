package offline

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A trace is the context of one request. The dummies find it there, and note in it what they do.
type trace struct {
	context.Context
	Result

	localAddress net.Addr
	unmatched    []string
	visits       map[visit]int
	// sparse is the server, if the request is served sparsely.
	sparse *server
}

type traceKey struct{}

func newTrace(req *Request) *trace {
	return &trace{Context: context.Background(), unmatched: req.Unmatched}
}

func (t *trace) Value(key any) any {
	switch key {
	case traceKey{}, load.OracleKey{}:
		return t
	case http.LocalAddrContextKey:
		return t.localAddress
	}
	return nil
}

// Matches implements load.Oracle.
func (t *trace) Matches(name string) bool {
	if !slices.Contains(t.Asked, name) {
		t.Asked = append(t.Asked, name)
	}
	return !slices.Contains(t.unmatched, name)
}

var mountCount atomic.Uint64

// mount gives a request a disk of its own. A `file` matcher looks its disk
// up by the name in {http.vars.fs}, in a registry that all requests share.
func (t *trace) mount(disk fs.FS, r *http.Request) {
	ctx, _ := load.QuietContext() // the config was provisioned with it
	name := strconv.FormatUint(mountCount.Add(1), 10)
	ctx.FileSystems().Register(name, disk)
	// Nothing tells us when the caller of Prepare has done with its request.
	runtime.AddCleanup(t, ctx.FileSystems().Unregister, name)
	caddyhttp.SetVar(r.Context(), "fs", name)
	// This outlasts an `fs` directive, which sets the variable.
	target.Replacer(r).Set("http.vars.fs", name)
}
