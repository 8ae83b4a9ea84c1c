package caddymodule

import (
	"errors"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
)

// Each change to the config does what a change to Caddy might.
func TestTheSelfTestNoticesAGuardThatDoesNotHold(t *testing.T) {
	if errUnsupportedCaddy != nil {
		t.Fatal(errUnsupportedCaddy)
	}
	for _, test := range []struct{ old, new, want string }{
		{"normalize_url", "normalize_url {\nguard off\n}", "a reading of a denied path reached the back end"},
		{"normalize_url", "normalize_url {\nliteral trailing_slash\n}", "an alias of a denied path reached the back end"},
		{"vars {path} /hidden", "vars unknown /hidden", "a reading of a path that a placeholder denies reached the back end"},
		{"forward_auth /members/* {\n\t\turi /check\n\t}", "", "an alias of a path behind forward_auth reached the back end"},
		{"forward_auth /members/* {\n\t\turi /check\n\t}", "respond /members/* 403", "an alias of a path behind forward_auth was not put to the auth service"},
		{"normalize_url", "@outside not path /app/*\nnormalize_url @outside", "a reading of a path that the auth service protects reached the back end"},
		{":81 {\n\timport rules", ":81 {\n\treverse_proxy", "a reading of a denied path reached the back end"},
		{"reverse_proxy", "respond 200", "an ordinary request did not reach the back end"},
		{"reverse_proxy", "renamed_proxy", "the config did not load"},
	} {
		err := selfTest(strings.ReplaceAll(selfTestConfig, test.old, test.new))
		if err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("with %q: got %v, want %s", test.new, err, test.want)
		}
	}
	if err := selfTest("{\ndebug\n}"); err == nil || !strings.HasPrefix(err.Error(), "there was a panic") {
		t.Errorf("with no server: got %v", err)
	}
}

func TestNoDirectiveLoadsAfterTheSelfTestHasFailed(t *testing.T) {
	errUnsupportedCaddy = errors.New("it failed")
	defer func() { errUnsupportedCaddy = nil }()
	if err := new(Handler).Provision(caddy.Context{}); !errors.Is(err, errUnsupportedCaddy) {
		t.Errorf("got %v", err)
	}
}
