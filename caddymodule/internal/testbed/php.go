package testbed

import (
	"io"
	"net/http"
	"net/http/fcgi"
	"net/netip"
	"testing"
)

// NewPHP runs a FastCGI responder until the test ends, and returns its address.
// It answers with the path of the script that it was asked to run. In a [Journey], it is the upstream "php".
func NewPHP(t testing.TB) string {
	t.Helper()
	listener := Listen(t)
	go func() { _ = fcgi.Serve(listener, http.HandlerFunc(runScript)) }()
	return listener.Addr().String()
}

func runScript(w http.ResponseWriter, r *http.Request) {
	script := fcgi.ProcessEnv(r)["SCRIPT_FILENAME"]
	client, _ := netip.ParseAddrPort(r.RemoteAddr) // no journey has the port 0
	if j, isFollowed := journeysByPort.Load(client.Port()); isFollowed {
		r.URL.Host = "php"
		r.Header.Set("Script", script)
		j.(*Journey).deliver(r)
	}
	w.Header().Set("Seen", "php")
	_, _ = io.WriteString(w, "ran "+script)
}
