package codec

const (
	upperHex = "0123456789ABCDEF"
	lowerHex = "0123456789abcdef"
	notHex   = 0xFF
)

// EscapeLen is the length of an escape such as "%2F".
const EscapeLen = 3

var hexValue = func() (values [256]byte) {
	for b := range values {
		values[b] = notHex
	}
	for value := range byte(16) {
		values[upperHex[value]] = value
		values[lowerHex[value]] = value
	}
	return values
}()

// Escape returns the escape of b.
func Escape(b byte) string {
	return escapes[int(b)*EscapeLen:][:EscapeLen]
}

var escapes = func() string {
	var all []byte
	for b := range 256 {
		all = append(all, '%', upperHex[b>>4], upperHex[b&15])
	}
	return string(all)
}()

// Unescape returns the byte for which the escape at the start of s stands.
// It reports false if s does not start with an escape.
func Unescape[S string | []byte](s S) (byte, bool) {
	if len(s) < EscapeLen || s[0] != '%' {
		return 0, false
	}
	high, low := hexValue[s[1]], hexValue[s[2]]
	return high<<4 | low, high|low != notHex
}

// IsHex reports whether b is a hex digit.
func IsHex(b byte) bool {
	return hexValue[b] != notHex
}

// UpperCaseEscapes puts in upper case, in place, the escapes of bytes beyond
// ASCII at the start of s. It returns the length of that run.
func UpperCaseEscapes(s []byte) int {
	i := 0
	for ; i+2 < len(s) && s[i] == '%'; i += EscapeLen {
		high, low := hexValue[s[i+1]], hexValue[s[i+2]]
		if high < 8 || high|low == notHex {
			break
		}
		s[i+1], s[i+2] = upperHex[high&15], upperHex[low&15]
	}
	return i
}
