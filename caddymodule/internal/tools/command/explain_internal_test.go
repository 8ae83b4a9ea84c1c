package command

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestMarksInColor(t *testing.T) {
	got := marked("- ", "/é\x1b/x", []normalize.Span{{Start: 1, End: 2}, {Start: 2, End: 4}, {Start: 5, End: 5}}, red, true)
	if want := "- /\x1b[1;31mé\\x1B\x1b[0m/x\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
