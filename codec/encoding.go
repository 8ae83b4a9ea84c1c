package codec

// An Encoding is one dialect of percent-encoding, applied to bytes. Use a
// preset or [NewEncoding]: the zero value escapes nothing, not even %, though
// its [Encoding.Literal] is empty. It decodes as [Component] does.
type Encoding struct {
	dialect
	changes  [256]byte   // 1 where a byte is not written as itself
	spelling [256]uint32 // up to three bytes, little-endian, and their count in the top byte
}

// A dialect is the choices from which the tables of an Encoding are compiled.
type dialect struct {
	literal     Set
	keepEscaped Set  // decoding leaves the escapes of these as they are
	writePlus   bool // a space is written as +
	readPlus    bool // + is read as a space
	crlf        bool // every line break is written as CRLF
	likeJava    bool // text is in Java's version of a charset, and a character is escaped whole
	lenient     bool // a % that starts no escape is read as itself
}

// NewEncoding returns the encoding that escapes every byte outside literal.
// Whatever the set says, letters and digits are literal and % is escaped.
func NewEncoding(literal Set) *Encoding {
	return dialect{literal: literal.Union(Alphanumeric).Without("%")}.compile()
}

func (d dialect) compile() *Encoding {
	e := &Encoding{dialect: d}
	for i := range 256 {
		b := byte(i)
		switch {
		case d.literal.Contains(b):
			e.spelling[b] = pack(string([]byte{b}))
			continue
		case b == ' ' && d.writePlus:
			e.spelling[b] = pack("+")
		default:
			e.spelling[b] = pack(Escape(b))
		}
		e.changes[b] = 1
	}
	return e
}

// pack returns an entry of Encoding.spelling.
func pack(spelling string) uint32 {
	packed := uint32(len(spelling)) << 24
	for i, b := range []byte(spelling) {
		packed |= uint32(b) << (8 * i)
	}
	return packed
}

// Literal returns the bytes that e writes as themselves.
func (e *Encoding) Literal() Set {
	return e.literal
}

// Lenient returns a copy of e that decodes as browsers do: a % that starts no
// escape stands for itself instead of being an error.
func (e *Encoding) Lenient() *Encoding {
	lenient := *e
	lenient.lenient = true
	return &lenient
}
