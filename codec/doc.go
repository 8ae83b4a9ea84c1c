// Package codec is percent-encoding in the dialects that programs really
// speak: the components of RFC 3986, JavaScript's, HTML forms' and Java's.
//
// An [Encoding] works on bytes, so encoding cannot fail and any binary data
// survives a round trip. [Encoding.In] turns one into a [Text], which checks
// or converts a character set on the way. Both are immutable and safe for
// concurrent use. Hex digits are written in upper case and read in either.
//
// Legacy character sets are in package charset, so that a program which needs
// none does not link their tables.
package codec
