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

// Escape returns the escape of b in upper case, such as "%2F" for a slash.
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
