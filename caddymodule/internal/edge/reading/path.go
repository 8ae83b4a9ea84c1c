package reading

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
)

// A row is one thing that some back ends do to a path, and others do not.
type row struct {
	name Names
	// sign is what a path must hold for read to change it.
	sign string
	read func(path string) string
}

// table is all that is known about the readings of a path. Every test for
// "nothing to do" is derived from it, so none can skip a new row.
var table = []row{
	{name: EncodedSlash, sign: "%2F", read: replacing("%2F", "/")},
	{name: Backslash, sign: "%5C", read: replacing("%5C", "/")},
	{name: PathParams, sign: ";", read: cutParams},
	{name: PathParams, sign: "%3B", read: func(path string) string { return cutParams(strings.ReplaceAll(path, "%3B", ";")) }},
	{name: DoubleSlash, sign: "//", read: mergeSlashes},
	{name: DoubleEncoding, sign: "%25", read: decodeAgain},
	{name: LineFeed, sign: "%0A", read: replacing("%0A", "")},
	{name: DotSegment, sign: ".", read: dropDotSegments},
}

const (
	// maxDecodings is how often a chain of back ends is taken to decode again.
	maxDecodings = 3

	// A path may have as many readings as fit into readingBytes, each at its length plus readingCost, and at least minReadings.
	readingBytes = 16 << 10
	readingCost  = 512
	minReadings  = 4
)

// A Reading is a path or a query as some back end takes it. It is still
// escaped, and only its raw delimiters count as such.
type Reading struct {
	Text string
	// Names are what the back end did to get here. They are empty for the text as written.
	Names Names
	// Signs are those that Text still holds.
	Signs Names

	decodings int
}

// Readings are those of one path or query.
type Readings struct {
	// All starts with the text as written.
	All []Reading
	// TooMany means that All is incomplete, and TooDeep that escapes are nested
	// more often than All decodes them.
	TooMany, TooDeep bool
}

// OfPath returns every combination of the rows, in every order, but for those named in literal.
func OfPath(path string, literal Names) Readings {
	readings := Readings{All: append(make([]Reading, 0, minReadings), Reading{Text: respell(path)})}
	limit := max(readingBytes/(len(path)+readingCost), minReadings)
	for i := 0; i < len(readings.All); i++ {
		readings.All[i].Signs = Signs(readings.All[i].Text)
		for _, row := range table {
			next := readings.All[i]
			if literal.Has(row.name) || !next.Signs.Has(row.name) || !strings.Contains(next.Text, row.sign) {
				continue
			}
			next.Text = dropDotSegments(row.read(next.Text))
			next.Names |= row.name
			if row.name == DoubleEncoding {
				next.decodings++
			}
			switch {
			case slices.ContainsFunc(readings.All, func(known Reading) bool { return known.Text == next.Text }):
			case next.decodings > maxDecodings:
				readings.TooDeep = true
			case len(readings.All) == limit:
				readings.TooMany = true
				return readings
			default:
				readings.All = append(readings.All, next)
			}
		}
	}
	return readings
}

// Signs returns the readings whose sign an escaped path holds.
func Signs(path string) (names Names) {
	for _, row := range table {
		if strings.Contains(path, row.sign) {
			names |= row.name
		}
	}
	if names.Has(DotSegment) && !hasDotSegment(path) { // as in /.env
		names &^= DotSegment
	}
	return names
}

// SpelledBy returns the readings whose sign the text of a pattern holds, escaped or not.
func SpelledBy(pattern string) Names {
	return Signs(respell(strings.ReplaceAll(pattern, "\n", "%0A"))) &^ (DotSegment | DoubleEncoding)
}

// Words returns a text that holds, in lower case, every word that a reading of a decoded path
// does. Rows that cut and split make none. It is empty if escapes are nested too deep, or a line feed may split one.
func Words(decodedPath string) string {
	words := decodedPath
	for decodings := 0; strings.Contains(decodedPath, "%"); decodings++ {
		again := Decode(decodedPath)
		if again == decodedPath {
			break
		}
		if decodings == maxDecodings {
			return ""
		}
		words += again
		decodedPath = again
	}
	if strings.Contains(words, "\n") {
		if strings.Contains(words, "%") {
			return ""
		}
		words += strings.ReplaceAll(words, "\n", "")
	}
	return strings.ReplaceAll(strings.ToLower(words), "ſ", "s") // as (?i) takes it
}

// isSign has the bytes that, in a decoded path, are the sign of a reading by themselves, or have another spelling in one.
var isSign = func() (signs [256]bool) {
	for _, row := range table {
		if decoded := Decode(row.sign); !strings.ContainsAny(decoded, "/.") {
			signs[decoded[0]] = true
		}
	}
	for _, b := range []byte(mustEscape) {
		signs[b] = true
	}
	return signs
}()

// IsPlain reports whether a decoded path that has no %2F is sure to have no readings, and to decode alike under every policy.
func IsPlain(path string) bool {
	previous := byte(0)
	for i := range len(path) {
		b := path[i]
		if isSign[b] || b >= utf8.RuneSelf || previous == '/' && (b == '/' || b == '.') {
			return false
		}
		previous = b
	}
	return strings.HasPrefix(path, "/")
}

// Caddy's matchers decode %2F, merge slashes and resolve dots by themselves. Stand-ins keep
// these as the data that they are in a reading. Every wildcard takes a 0, and no rule is about one.
var standIns = []struct {
	name          Names
	sign, standIn string
}{{EncodedSlash, "%2F", "%252F"}, {DoubleSlash, "//", "/0/"}, {DotSegment, "/./", "/0/"}}

// ForMatchers returns the URL under which Caddy's matchers see an escaped path as it is.
// The readings in spelled get no stand-in, for a pattern that spells their sign itself.
func ForMatchers(path string, spelled Names) url.URL {
	for _, s := range standIns {
		// Two signs may share a slash, so one pass is not enough.
		for !spelled.Has(s.name) && strings.Contains(path, s.sign) {
			path = strings.ReplaceAll(path, s.sign, s.standIn)
		}
	}
	return url.URL{Path: Decode(path), RawPath: path}
}

var lenient = codec.Path.Lenient()

// Decode decodes a path, and leaves a % that starts no escape.
func Decode(path string) string {
	decoded, _ := lenient.Decode(path)
	return decoded
}

const mustEscape = `%[\]`

// respell gives escapes, and the bytes of mustEscape, their canonical spelling.
func respell(path string) string {
	if !holdsByteOf(path, mustEscape) {
		return path
	}
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		b, wasEscaped := codec.Unescape(path[i:])
		if wasEscaped {
			i += codec.EscapeLen - 1
		} else {
			b = path[i]
		}
		staysEscaped := wasEscaped && !codec.Unreserved.Contains(b)
		if staysEscaped || b == '%' || b == '[' || b == '\\' || b == ']' {
			out = append(out, codec.Escape(b)...)
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}

// holdsByteOf is strings.ContainsAny for a few bytes, and far quicker on a long text.
func holdsByteOf(text, bytes string) bool {
	for i := range len(bytes) {
		if strings.IndexByte(text, bytes[i]) >= 0 {
			return true
		}
	}
	return false
}

func replacing(old, with string) func(string) string {
	return func(path string) string { return strings.ReplaceAll(path, old, with) }
}

func decodeAgain(path string) string {
	return respell(strings.ReplaceAll(path, "%25", "%"))
}

func cutParams(path string) string {
	var out strings.Builder
	out.Grow(len(path))
	for {
		before, params, _ := strings.Cut(path, ";")
		out.WriteString(before)
		end := strings.IndexByte(params, '/')
		if end < 0 {
			return out.String()
		}
		path = params[end:]
	}
}

func mergeSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

func hasDotSegment(path string) bool {
	return hasInnerDotSegment(path) || strings.HasSuffix(path, "/.")
}

// A path has fewer dots than slashes, so the search for "./" is the quicker, and mostly enough.
func hasInnerDotSegment(path string) bool {
	return strings.Contains(path, "./") && strings.Contains(path, "/./")
}

func dropDotSegments(path string) string {
	for hasInnerDotSegment(path) {
		path = strings.ReplaceAll(path, "/./", "/")
	}
	if strings.HasSuffix(path, "/.") {
		return path[:len(path)-len(".")]
	}
	return path
}

// Climbs reports whether a decoded path holds a .. segment.
func Climbs(decodedPath string) bool {
	isInside := strings.Contains(decodedPath, "../") && strings.Contains(decodedPath, "/../")
	return isInside || strings.HasSuffix(decodedPath, "/..") || strings.HasPrefix(decodedPath, "../")
}

// HasDots reports whether a decoded path holds a . or a .. segment.
func HasDots(decodedPath string) bool {
	return hasDotSegment(decodedPath) || Climbs(decodedPath)
}
