module github.com/caddynormalizeurl/caddy-normalize-url/examples/benchmarks

go 1.26.0

require (
	github.com/PuerkitoBio/purell v1.2.1
	github.com/nlnwa/whatwg-url v0.6.2
	github.com/caddynormalizeurl/caddy-normalize-url v0.0.0
	github.com/valyala/fasthttp v1.80.0
)

require (
	github.com/bits-and-blooms/bitset v1.25.0 // indirect
	github.com/klauspost/compress v1.20.4 // indirect
	github.com/molecule-man/go-brrr v1.3.1 // indirect
	github.com/valyala/bytebufferpool v1.0.0 // indirect
	golang.org/x/net v0.62.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace github.com/caddynormalizeurl/caddy-normalize-url => ../..
