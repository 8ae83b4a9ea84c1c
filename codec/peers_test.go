//go:build interop

package codec_test

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// failed takes the place of the answer to a conversion that fails.
const failed = "(an error)"

func orFailed(s string, err error) string {
	if err != nil {
		return failed
	}
	return s
}

// A peer is another program, which applies an operation to each of inputs.
type peer func(operation string, inputs []string) []string

func startNode(t *testing.T) peer {
	return startPiped(t, "node", "testdata/peer.js")
}

func startJava(t *testing.T) peer {
	return startPiped(t, "java", "-cp", "/usr/share/java/spring3-web.jar:/usr/share/java/spring3-core.jar", "testdata/Peer.java")
}

// startPiped starts a program that answers each line of "operation hex" with a line of hex.
func startPiped(t *testing.T, program string, args ...string) peer {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe() // these fail only when Start would
	stdout, _ := cmd.StdoutPipe()
	start(t, cmd)
	lines := bufio.NewScanner(stdout)
	return func(operation string, inputs []string) []string {
		var questions bytes.Buffer
		for _, input := range inputs {
			fmt.Fprintf(&questions, "%s %x\n", operation, input)
		}
		go func() { _, _ = questions.WriteTo(stdin) }() // a failure shows as missing answers
		answers := make([]string, len(inputs))
		for i := range answers {
			if !lines.Scan() {
				t.Fatalf("%s stopped at %s(%q): %v", program, operation, inputs[i], lines.Err())
			}
			text, err := hex.DecodeString(lines.Text())
			answers[i] = orFailed(string(text), err)
		}
		return answers
	}
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context stops it
}

// startChromium opens testdata/peer.html, which fetches its questions and posts
// its answers as a form.
func startChromium(t *testing.T) peer {
	t.Helper()
	questions := make(chan []string, 1)
	forms := make(chan []byte, 1)
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("GET /question", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case question := <-questions:
			_ = json.NewEncoder(w).Encode(question) // a failure shows as a missing answer
		case <-t.Context().Done():
		}
	})
	mux.HandleFunc("POST /answer", func(w http.ResponseWriter, r *http.Request) {
		form, _ := io.ReadAll(r.Body)
		forms <- form
		w.WriteHeader(http.StatusNoContent)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync")
	if os.Getuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.CommandContext(t.Context(), "chromium", append(args, "--user-data-dir="+t.TempDir(), server.URL+"/peer.html")...)
	// With a pipe for stderr, Wait also waits for the children that write to the profile.
	cmd.Stderr = io.Discard
	cmd.WaitDelay = 10 * time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	start(t, cmd)

	return func(operation string, inputs []string) (answers []string) {
		questions <- append([]string{operation}, inputs...)
		select {
		case form := <-forms:
			answers = strings.Split(strings.TrimPrefix(string(form), "v="), "&v=")
		case <-time.After(time.Minute):
		}
		if len(answers) != len(inputs) {
			t.Fatalf("Chromium gave %d answers to %d questions of %s", len(answers), len(inputs), operation)
		}
		return answers
	}
}
