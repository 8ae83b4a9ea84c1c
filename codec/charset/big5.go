package charset

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/traditionalchinese"
)

// Big5 has two codes for some characters. x/text writes the last, which for
// words as common as 港 and 包 is a Hong Kong extension that Java cannot read.
// Browsers write the first, but for these.
const lastCodeWins = "═╞╪╡十卅"

// firstBig5Codes maps the codes that x/text writes to those that browsers write.
var firstBig5Codes = sync.OnceValue(func() map[string]string {
	decoder, encoder := traditionalchinese.Big5.NewDecoder(), traditionalchinese.Big5.NewEncoder()
	codes := map[string]string{}
	for n := 0xFEFE; n >= 0xA140; n-- {
		code := string([]byte{byte(n >> 8), byte(n)})
		char, _ := decoder.String(code)
		if written, err := encoder.String(char); err == nil && written != code && !strings.Contains(lastCodeWins, char) {
			codes[written] = min(code, written)
		}
	}
	return codes
})

func withFirstBig5Codes(data string) string {
	out := []byte(data)
	for i := 0; i < len(out); i++ {
		if out[i] >= utf8.RuneSelf {
			copy(out[i:], firstBig5Codes()[data[i:i+2]])
			i++
		}
	}
	return string(out)
}
