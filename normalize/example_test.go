package normalize_test

import (
	"fmt"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func ExampleTarget() {
	fmt.Println(normalize.Target("/%7eme/x/../caf%c3%a9?a[]=1"))
	_, err := normalize.Target("/public/..%2Fadmin")
	fmt.Println(err)
	// Output:
	// /~me/caf%C3%A9?a%5B%5D=1 <nil>
	// URL refused (hidden_dot_segment): the path hides a dot segment behind an escape, a backslash or a semicolon
}

func ExampleNew() {
	cacheKeys, err := normalize.New(normalize.Policy{
		DoubleSlash: normalize.DoubleSlashMerge,
		Query:       normalize.QueryPolicy{Drop: []string{"utm_*"}, Sort: true},
	})
	if err != nil {
		panic(err)
	}
	result, _ := cacheKeys.Normalize("/a//b?z=1&utm_source=mail&a=2")
	fmt.Println(result.Target, result.Rules)
	// Output: /a/b?a=2&z=1 double_slash,query_drop,query_sort
}

func ExampleNormalizer_AppendNormalize() {
	buffer := make([]byte, 0, 256) // one buffer for all targets
	for _, target := range []string{"/wiki/%e9%97%ad", "/a/./b", "/a/b"} {
		canonical, rules, err := normalize.Default.AppendNormalize(buffer, target)
		fmt.Printf("%s [%s] %v\n", canonical, rules, err)
	}
	// Output:
	// /wiki/%E9%97%AD [hex_case] <nil>
	// /a/b [dot_segment] <nil>
	// /a/b [] <nil>
}

func ExampleNormalizer_Explain() {
	_, steps, _ := normalize.Default.Explain("/a/%2e%2e/caf%c3%a9")
	for _, step := range steps {
		fmt.Println(step.Rule, step.After)
	}
	// Output:
	// unreserved /a/../caf%c3%a9
	// hex_case /a/../caf%C3%A9
	// dot_segment /caf%C3%A9
}
