package codec_test

import (
	"fmt"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
)

func Example() {
	fmt.Println("/2017/02/05/" + codec.PathSegment.Encode("闭"))
	// Output: /2017/02/05/%E9%97%AD
}

// Like encodeURI, URI leaves the structure of a whole URL alone.
func Example_wholeURL() {
	fmt.Println(codec.URI.Encode("https://example.com/闭 包?q=a&b=c#top"))
	// Output: https://example.com/%E9%97%AD%20%E5%8C%85?q=a&b=c#top <nil>
}

// Java writes a space as +, which decodeURIComponent does not read back.
func Example_plusTrap() {
	js, _ := codec.URIComponent.Encode("say hello")
	fmt.Println(codec.Component.Encode("say hello"), js, codec.Form.Encode("say hello"), codec.Java.Encode("say hello"))

	fmt.Println(codec.URIComponent.Decode(codec.Java.Encode("say hello")))

	// Both sides read %20.
	fixed := codec.FormPercent20.Encode("say hello")
	fmt.Println(codec.URIComponent.Decode(fixed))
	fmt.Println(codec.Java.Decode(fixed))
	// Output:
	// say%20hello say%20hello say+hello say+hello
	// say+hello <nil>
	// say hello <nil>
	// say hello <nil>
}

// A parenthesis would end a Markdown link.
func ExampleNewEncoding_markdownLink() {
	link := codec.NewEncoding(codec.URI.Bytes().Literal().Without("()"))
	fmt.Printf("[Go](%s)\n", link.Encode("https://en.wikipedia.org/wiki/Go_(game)"))
	// Output: [Go](https://en.wikipedia.org/wiki/Go_%28game%29)
}

func ExampleEncoding_Lenient() {
	_, err := codec.Form.Decode("15%+off")
	fmt.Println(err)
	fmt.Println(codec.Form.Lenient().Decode("15%+off"))
	// Output:
	// offset 2: % is not followed by two hex digits
	// 15% off <nil>
}

func ExampleEncoding_In() {
	gbk, _ := charset.Lookup("gbk")
	fmt.Println(codec.Form.In(gbk).Encode("中文"))
	_, err := codec.Form.In(gbk).Encode("中😀")
	fmt.Println(err)
	// Output:
	// %D6%D0%CE%C4 <nil>
	// offset 3: unmappable character U+1F600 in gbk
}

func ExampleEncoding_EncodePairs() {
	fmt.Println(codec.Form.EncodePairs([]codec.Pair{{"tag", "b&w"}, {"tag", "a b"}}))
	// Output: tag=b%26w&tag=a+b
}
