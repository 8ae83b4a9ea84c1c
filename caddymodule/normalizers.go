package caddymodule

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// normalizers are the forms of one policy that the handler needs.
type normalizers struct {
	full *normalize.Normalizer
	// sameShape leaves out trailing_slash and letter_case, which give a request another path.
	sameShape *normalize.Normalizer
	// forWrites is for methods that write. Rails reads /users/ann.lee as the user
	// ann in the format lee, so decoding %2E there would change another record.
	forWrites func() *normalize.Normalizer
}

func newNormalizers(policy normalize.Policy) (n normalizers, err error) {
	if policy.Query.Drop, err = expandNames("drop", policy.Query.Drop); err != nil {
		return n, err
	}
	if policy.Query.Allow, err = expandNames("allow", policy.Query.Allow); err != nil {
		return n, err
	}
	n.full = build(policy)
	sameShape, writes := policy, policy
	sameShape.TrailingSlash, sameShape.LetterCase = "", ""
	if n.sameShape = n.full; policy.TrailingSlash != "" || policy.LetterCase != "" {
		n.sameShape = build(sameShape)
	}
	if policy.EncodedDot != normalize.EncodedDotDecode {
		writes.EncodedDot = normalize.EncodedDotKeep
	}
	n.forWrites = sync.OnceValue(func() *normalize.Normalizer { return build(writes) })
	return n, nil
}

// build takes a valid policy. A server may have thousands of sites with the default one.
func build(policy normalize.Policy) *normalize.Normalizer {
	if reflect.ValueOf(policy).IsZero() {
		return normalize.Default
	}
	n, _ := normalize.New(policy)
	return n
}

// checkPlaceholders refuses those of a request, since a policy is the same for all.
func checkPlaceholders(option string, names []string) error {
	for _, name := range names {
		if _, err := caddy.NewReplacer().ReplaceOrErr(name, false, true); err != nil {
			return fmt.Errorf(`%s: %q has a placeholder that is not known when the config loads, as {env.NAME} is; write a plain brace as \{`, option, name)
		}
	}
	return nil
}

// expandNames fills in placeholders such as {env.NAMES}, whose value may be several names.
func expandNames(option string, names []string) (expanded []string, err error) {
	for _, name := range names {
		value, err := caddy.NewReplacer().ReplaceOrErr(name, true, true)
		switch {
		case err != nil || value != name && strings.TrimSpace(value) == "":
			return nil, fmt.Errorf("%s: %q has a placeholder that is empty", option, name)
		case value == name:
			expanded = append(expanded, name)
		default:
			expanded = append(expanded, strings.Fields(value)...)
		}
	}
	return expanded, nil
}
