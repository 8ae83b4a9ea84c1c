package testbed

import (
	"io"
	"net/http"
	"net/http/fcgi"
	"testing"
)

// NewPHP runs a FastCGI responder until the test ends, and returns its address.
// It answers with the path of the script that it was asked to run.
func NewPHP(t testing.TB) string {
	t.Helper()
	listener := Listen(t)
	go func() { _ = fcgi.Serve(listener, http.HandlerFunc(runScript)) }()
	return listener.Addr().String()
}

func runScript(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, "ran "+fcgi.ProcessEnv(r)["SCRIPT_FILENAME"])
}
