package load

import "testing"

func TestTheListedDirectivesExist(t *testing.T) {
	for _, name := range caddysDirectives {
		if name != "import" && !isRegistered(name) {
			t.Errorf("%s is no directive", name)
		}
	}
}

func TestPopularPluginsAreNotTakenForTypos(t *testing.T) {
	for _, name := range []string{
		"authenticate", "authorize", "cache", "cgi", "defender", "exec", "filter", "forward_proxy", "geoip", "git", "jwt", "jwtauth",
		"mercure", "php", "rate_limit", "realip", "replace", "s3proxy", "sablier", "tailscale_auth", "upload", "vulcain", "waf", "webdav",
	} {
		if meant := likelyMeant(name, caddysDirectives); meant != "" {
			t.Errorf("%s is taken for %s", name, meant)
		}
	}
}
