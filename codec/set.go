package codec

// A Set is an immutable set of bytes. The zero value is empty.
type Set struct {
	bits [4]uint64
}

// The character classes of RFC 3986.
var (
	Alphanumeric = NewSet("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789")
	Unreserved   = Alphanumeric.With("-._~")
	GenDelims    = NewSet(":/?#[]@")
	SubDelims    = NewSet("!$&'()*+,;=")
	Reserved     = GenDelims.Union(SubDelims)
)

// NewSet returns the set of the bytes in chars.
func NewSet(chars string) Set {
	var s Set
	for _, b := range []byte(chars) {
		s.bits[b>>6] |= 1 << (b & 63)
	}
	return s
}

// Contains reports whether b is in s.
func (s Set) Contains(b byte) bool {
	return s.bits[b>>6]&(1<<(b&63)) != 0
}

// With returns s plus the bytes in chars.
func (s Set) With(chars string) Set {
	return s.Union(NewSet(chars))
}

// Without returns s less the bytes in chars.
func (s Set) Without(chars string) Set {
	for i, word := range NewSet(chars).bits {
		s.bits[i] &^= word
	}
	return s
}

// Union returns the bytes that are in s or in other.
func (s Set) Union(other Set) Set {
	for i, word := range other.bits {
		s.bits[i] |= word
	}
	return s
}
