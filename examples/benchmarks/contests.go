package main

import (
	"fmt"
	"net/url"
	"path"

	"github.com/PuerkitoBio/purell"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"github.com/valyala/fasthttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func contests(log []string) []contest {
	all := []contest{
		normalizing("normalize: log", log),
		normalizing("normalize: Chinese in lowercase hex", generate(1000, lowercaseChinesePath)),
		normalizing("normalize: /wiki/ and Chinese in lowercase hex", generate(1000, lowercaseWikiPath)),
		normalizing("normalize: dot segments and escaped letters", generate(1000, untidyPath)),
		normalizing("normalize: canonical 8 KB", generate(10, longCanonical)),
		decoding("decode: log", log),
		decoding("decode: Chinese", generate(1000, escapedChinese)),
		encoding("encode: Chinese", generate(1000, chinese)),
	}
	for _, length := range []int{1, 2, 3, 4, 5, 6, 7, 12, 16, 33, 64, 1024} {
		all = append(all, encoding(fmt.Sprintf("encode: clean, length %d", length), generate(1000, clean(length))))
	}
	return all
}

// asBytes converts ahead of time, for those who take bytes.
func asBytes(inputs []string) [][]byte {
	converted := make([][]byte, len(inputs))
	for i, input := range inputs {
		converted[i] = []byte(input)
	}
	return converted
}

// The peers do related work, not the same: each has its own idea of normal.
func normalizing(name string, targets []string) contest {
	raw := asBytes(targets)
	host := []byte("example.com")
	uri := new(fasthttp.URI)
	buffer := make([]byte, 0, 16<<10)
	whole := make([]string, len(targets))
	for i, target := range targets {
		whole[i] = "http://example.com" + target
	}
	return contest{name, targets, []contender{
		{"normalize.Target", func(_ int, target string) int {
			canonical, _ := normalize.Target(target)
			return len(canonical)
		}},
		{"normalize AppendNormalize", func(_ int, target string) int {
			canonical, _, _ := normalize.Default.AppendNormalize(buffer, target)
			return len(canonical)
		}},
		{"net/url + path.Clean", func(_ int, target string) int {
			u, err := url.ParseRequestURI(target)
			if err != nil {
				return 0
			}
			u.Path = path.Clean(u.Path)
			return len(u.String())
		}},
		{"fasthttp URI.Parse", func(i int, _ string) int {
			_ = uri.Parse(host, raw[i])
			return len(uri.Path())
		}},
		{"purell", func(_ int, target string) int {
			normal, _ := purell.NormalizeURLString(target, purell.FlagsSafe|purell.FlagRemoveDotSegments)
			return len(normal)
		}},
		{"whatwg-url", func(i int, _ string) int {
			u, err := whatwg.Parse(whole[i])
			if err != nil {
				return 0
			}
			return len(u.Href(false))
		}},
	}}
}

func decoding(name string, inputs []string) contest {
	return contest{name, inputs, []contender{
		{"codec Decode", func(_ int, s string) int {
			decoded, _ := codec.Path.Decode(s)
			return len(decoded)
		}},
		{"url.PathUnescape", func(_ int, s string) int {
			decoded, _ := url.PathUnescape(s)
			return len(decoded)
		}},
	}}
}

func encoding(name string, inputs []string) contest {
	raw := asBytes(inputs)
	buffer := make([]byte, 0, 4<<10)
	return contest{name, inputs, []contender{
		{"codec AppendEncode", func(i int, _ string) int { return len(codec.PathSegment.AppendEncode(buffer, raw[i])) }},
		{"codec Encode", func(_ int, s string) int { return len(codec.PathSegment.Encode(s)) }},
		{"url.PathEscape", func(_ int, s string) int { return len(url.PathEscape(s)) }},
		{"fasthttp AppendQuotedArg", func(i int, _ string) int { return len(fasthttp.AppendQuotedArg(buffer, raw[i])) }},
	}}
}
