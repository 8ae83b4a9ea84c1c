package normalize_test

import (
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestTargetsOfWrites(t *testing.T) {
	const refused = "URL refused (dot_segment): the path holds a dot segment"
	for _, test := range []struct {
		policy       normalize.Policy
		target, want string
	}{
		{target: "/db/%2E", want: refused},
		{target: "/db/%2e%2E/a", want: refused},
		{target: "/db/.%2e/a", want: refused},
		{target: "/db/%2E./a", want: refused},
		{target: "/db/.", want: refused},
		{target: "/db/doc/..//?rev=1", want: refused},
		{target: "/v1/../v2/./items/", want: "/v2/items/"},
		{target: "/db/%2E%2E%2E", want: "/db/..."},
		{target: "/users/ann%2elee?a=%2E", want: "/users/ann%2Elee?a=."},
		{policy: normalize.Policy{Backslash: normalize.BackslashSlash}, target: `/db\.\`, want: refused},
		{policy: normalize.Policy{EncodedDot: normalize.EncodedDotDecode}, target: "/db/a%2Eb/%2E", want: "/db/a.b/"},
	} {
		test.policy.ForWrites = true
		n, err := normalize.New(test.policy)
		if err != nil {
			t.Fatal(err)
		}
		result, err := n.Normalize(test.target)
		got := result.Target
		if err != nil {
			got = err.Error()
		} else if again, _ := n.Normalize(got); again.Rules != 0 {
			t.Errorf("%s became %s, and then %s", test.target, got, again.Target)
		}
		if got != test.want {
			t.Errorf("%s got %s, want %s", test.target, got, test.want)
		}
	}
}
