//go:build interop

// Package interop tests the handler with real back ends and applications, a real
// auth service, a real cache and a real browser. .ci/run installs them; a missing
// one is a failure. The tests with a real firewall are in the module coraza.
package interop

import (
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// A sandbox is a copy of testdata, and a free port for one server.
type sandbox struct {
	testbed.Server
	t         *testing.T
	dir, port string
}

func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	s := &sandbox{Server: testbed.Server{Addr: testbed.FreeAddr(t)}, t: t, dir: t.TempDir()}
	_, s.port, _ = strings.Cut(s.Addr, ":")
	testbed.Must(t, fs.WalkDir(os.DirFS("testdata"), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "node": // runs in place, beside its node_modules
			return fs.SkipDir
		case err == nil && !entry.IsDir():
			testbed.WriteFile(t, s.dir, name, s.expand(testbed.ReadFile(t, filepath.Join("testdata", name))))
		}
		return err
	}))
	return s
}

func (s *sandbox) expand(text string) string {
	return strings.NewReplacer("{dir}", s.dir, "{port}", s.port).Replace(text)
}

func (s *sandbox) command(line string) *exec.Cmd {
	args := strings.Fields(s.expand(line))
	return exec.CommandContext(s.t.Context(), args[0], args[1:]...)
}

// run returns the output of a command that must succeed.
func (s *sandbox) run(line string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(line)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return string(out)
}

// serve starts a server that runs until the test ends, and waits for its port.
func (s *sandbox) serve(line string) {
	s.t.Helper()
	var output strings.Builder
	cmd := s.command(line)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = 10 * time.Second
	// Apache signals its whole process group when it stops.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	testbed.Must(s.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() { <-exited })
	testbed.Await(s.t, line, func() bool {
		select {
		case <-exited:
			s.t.Fatalf("%s exited:\n%s", line, &output)
		case <-time.After(20 * time.Millisecond):
		}
		conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
}
