package caddymodule

import (
	"reflect"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// normalizers are the forms of one policy that the handler needs.
type normalizers struct {
	full *normalize.Normalizer
	// sameShape leaves out trailing_slash and letter_case, which give a request another path.
	sameShape *normalize.Normalizer
	forWrites func() *normalize.Normalizer
}

func newNormalizers(policy normalize.Policy) normalizers {
	n := normalizers{full: build(policy)}

	n.sameShape = n.full
	if policy.TrailingSlash != "" || policy.LetterCase != "" {
		sameShape := policy
		sameShape.TrailingSlash = ""
		sameShape.LetterCase = ""
		n.sameShape = build(sameShape)
	}

	writes := policy
	writes.ForWrites = true
	n.forWrites = sync.OnceValue(func() *normalize.Normalizer { return build(writes) })
	return n
}

// build takes a valid policy. A server may have thousands of sites with the default one.
func build(policy normalize.Policy) *normalize.Normalizer {
	if reflect.ValueOf(policy).IsZero() {
		return normalize.Default
	}
	n, _ := normalize.New(policy)
	return n
}
