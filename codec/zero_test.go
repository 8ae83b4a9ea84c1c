package codec_test

import (
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

func TestZeroEncodingEscapesNothing(t *testing.T) {
	var e codec.Encoding
	for _, s := range []string{"", "a %闭", strings.Repeat("a %闭", 100)} {
		inText, err := e.In(nil).Encode(s)
		got := e.Encode(s)
		appended := e.AppendEncode(nil, []byte(s))
		if got != s || string(appended) != s || inText != s || err != nil {
			t.Errorf("%q became %q, %q and %q, %v", s, got, appended, inText, err)
		}
	}
	if got, err := e.Lenient().Decode("%2F+%"); got != "/+%" || err != nil || e.Literal() != (codec.Set{}) {
		t.Errorf("got %q, %v, and the literals %v", got, err, e.Literal())
	}
}

func TestZeroTextIsComponentInUTF8(t *testing.T) {
	var text codec.Text
	if got, err := text.Encode("a /é"); got != "a%20%2F%C3%A9" || err != nil || text.Bytes() != codec.Component {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := text.Decode("a%FF"); offsetOf(err, codec.ErrInvalidText) != 1 {
		t.Errorf("got %v", err)
	}
	if got, err := text.Lenient().Decode("%41%"); got != "A%" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestZeroSetIsEmpty(t *testing.T) {
	for b := range 256 {
		if (codec.Set{}).Contains(byte(b)) {
			t.Errorf("it contains %#x", b)
		}
	}
}

func TestZeroErrorHasNoCause(t *testing.T) {
	var err codec.Error
	if err.Unwrap() != nil || err.Error() != "offset 0: <nil>" {
		t.Errorf("got %q, with the cause %v", err.Error(), err.Unwrap())
	}
}
