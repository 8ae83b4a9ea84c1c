package ci

import (
	"strings"
	"testing"
)

func TestParseList(t *testing.T) {
	for line, want := range map[string]string{
		"deny /A?b=%2f":                   "deny GET   /A?b=%2f",
		"Allow propfind //a#b":            "allow PROPFIND   //a",
		"deny a.test:8080/a PUT # /b":     "deny PUT  a.test:8080 /a",
		"deny HTTP://A.test?a":            "deny GET http a.test /?a",
		"allow https://[2001:db8::1]/é/a": "allow GET https [2001:db8::1] /%C3%A9/a",
	} {
		list, err := ParseList("list", []byte(line))
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		e := list[0]
		if got := strings.Join([]string{string(e.Want), e.Method, e.Scheme, e.Host, e.Target}, " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	for _, line := range []string{"deny admin", "deny GET", "deny GET PUT /a", "deny https:///a", "deny ?a", "deny ftp://a.test/a"} {
		if list, err := ParseList("list", []byte(line)); err == nil {
			t.Errorf("%s: got %+v", line, list)
		}
	}
}
