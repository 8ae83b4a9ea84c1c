package normalize

// EncodeReserved is the type of [Policy.EncodeReserved].
type EncodeReserved string

// The values of EncodeReserved, the default first.
const (
	EncodeReservedIllegal EncodeReserved = "illegal"
	EncodeReservedQuery   EncodeReserved = "query"
	EncodeReservedAll     EncodeReserved = "all"
)

// EncodedDot is the type of [Policy.EncodedDot].
type EncodedDot string

// The values of EncodedDot, the default first.
const (
	EncodedDotAuto   EncodedDot = "auto"
	EncodedDotDecode EncodedDot = "decode"
	EncodedDotKeep   EncodedDot = "keep"
)

// EncodedSlash is the type of [Policy.EncodedSlash].
type EncodedSlash string

// The values of EncodedSlash, the default first.
const (
	EncodedSlashKeep   EncodedSlash = "keep"
	EncodedSlashDecode EncodedSlash = "decode"
	EncodedSlashReject EncodedSlash = "reject"
)

// Backslash is the type of [Policy.Backslash].
type Backslash string

// The values of Backslash, the default first.
const (
	BackslashEncode Backslash = "encode"
	BackslashSlash  Backslash = "slash"
	BackslashReject Backslash = "reject"
)

// PathParams is the type of [Policy.PathParams].
type PathParams string

// The values of PathParams, the default first.
const (
	PathParamsKeep   PathParams = "keep"
	PathParamsStrip  PathParams = "strip"
	PathParamsReject PathParams = "reject"
)

// DoubleSlash is the type of [Policy.DoubleSlash].
type DoubleSlash string

// The values of DoubleSlash, the default first.
const (
	DoubleSlashKeep   DoubleSlash = "keep"
	DoubleSlashMerge  DoubleSlash = "merge"
	DoubleSlashReject DoubleSlash = "reject"
)

// DoubleEncoding is the type of [Policy.DoubleEncoding].
type DoubleEncoding string

// The values of DoubleEncoding, the default first.
const (
	DoubleEncodingKeep   DoubleEncoding = "keep"
	DoubleEncodingReject DoubleEncoding = "reject"
)

// InvalidUTF8 is the type of [Policy.InvalidUTF8].
type InvalidUTF8 string

// The values of InvalidUTF8, the default first.
const (
	InvalidUTF8Keep   InvalidUTF8 = "keep"
	InvalidUTF8Reject InvalidUTF8 = "reject"
)

// Unicode is the type of [Policy.Unicode].
type Unicode string

// The values of Unicode, the default first.
const (
	UnicodeKeep Unicode = "keep"
	UnicodeNFC  Unicode = "nfc"
)

// LetterCase is the type of [Policy.LetterCase].
type LetterCase string

// The values of LetterCase, the default first.
const (
	LetterCaseKeep  LetterCase = "keep"
	LetterCaseLower LetterCase = "lower"
)

// TrailingSlash is the type of [Policy.TrailingSlash].
type TrailingSlash string

// The values of TrailingSlash, the default first.
const (
	TrailingSlashKeep   TrailingSlash = "keep"
	TrailingSlashAdd    TrailingSlash = "add"
	TrailingSlashRemove TrailingSlash = "remove"
)

// Plus is the type of [QueryPolicy.Plus].
type Plus string

// The values of Plus, the default first.
const (
	PlusKeep  Plus = "keep"
	PlusSpace Plus = "space"
)

// Semicolon is the type of [QueryPolicy.Semicolon].
type Semicolon string

// The values of Semicolon, the default first.
const (
	SemicolonKeep   Semicolon = "keep"
	SemicolonEncode Semicolon = "encode"
	SemicolonReject Semicolon = "reject"
)

// Duplicates is the type of [QueryPolicy.Duplicates].
type Duplicates string

// The values of Duplicates, the default first.
const (
	DuplicatesKeep   Duplicates = "keep"
	DuplicatesFirst  Duplicates = "first"
	DuplicatesLast   Duplicates = "last"
	DuplicatesReject Duplicates = "reject"
)
