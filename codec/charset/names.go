package charset

import (
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

// converters returns the browsers' and Java's version of base, which was found
// under the lower-case label. A table is built on the first call.
func converters(base encoding.Encoding, label string) (browser, java func() converter) {
	has := func(part string) bool { return strings.Contains(label, part) }
	name, _ := ianaindex.MIME.Name(base)
	isWindows31J := has("31j") || has("932")
	switch {
	case name == "Shift_JIS" && isWindows31J:
		return browserShiftJIS, javaWindows31J
	case name == "Shift_JIS":
		return browserShiftJIS, javaShiftJIS
	case name == "EUC-JP":
		return browserEUCJP, javaEUCJP
	case name == "ISO-2022-JP":
		return browserISO2022JP, javaISO2022JP
	case name == "GBK" && has("2312"):
		return browserGBK, javaGB2312
	case name == "GBK" && has("ms936"):
		return browserGBK, javaMS936
	case name == "GBK":
		return browserGBK, javaGBK
	case name == "GB18030":
		return browserGB18030, javaGB18030
	case name == "Big5" && has("hkscs"):
		return browserBig5, javaBig5HKSCS
	case name == "Big5":
		return browserBig5, javaBig5
	case name == "EUC-KR" && has("949"):
		return unchanged(base), javaWindows949
	case name == "EUC-KR":
		return unchanged(base), javaEUCKR
	case name == "KOI8-U":
		return unchanged(base), javaKOI8U
	case strings.HasPrefix(name, "ISO-8859-"):
		both := withControls(base)
		return both, both
	case strings.HasPrefix(name, "windows-"):
		return withControls(base), unchanged(base)
	}
	return unchanged(base), unchanged(base)
}

func unchanged(base encoding.Encoding) func() converter {
	return func() converter { return strict{base} }
}

// lazily returns a function that builds a table on its first call.
func lazily(build func() *table) func() converter {
	return sync.OnceValue(func() converter { return build().complete() })
}
