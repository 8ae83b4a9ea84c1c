package codec

// The components of RFC 3986, as Spring's UriUtils has them.
var (
	// Component leaves only unreserved characters literal, so its output is
	// data in any part of a URL, with one exception: as a whole path segment,
	// "." and ".." stay dot segments, and no escape would change that.
	Component   = NewEncoding(Unreserved)
	Host        = NewEncoding(Unreserved.Union(SubDelims))
	Userinfo    = NewEncoding(Host.literal.With(":"))
	PathSegment = NewEncoding(Host.literal.With(":@"))
	Path        = NewEncoding(PathSegment.literal.With("/"))
	Query       = NewEncoding(Path.literal.With("?"))
	Fragment    = NewEncoding(Query.literal)
	// QueryParam is for one name or value. It escapes +, which servers read as a space.
	QueryParam = NewEncoding(Query.literal.Without("&=+"))
)

// JavaScript's functions. They work on text, and fail on invalid UTF-8 as the
// originals do.
var (
	// URI is encodeURI and decodeURI, for a whole URL. Decoding leaves the
	// escapes of #$&+,/:;=?@ as they are.
	URI = dialect{
		literal:     Query.literal.With("#"),
		keepEscaped: NewSet("#$&+,/:;=?@"),
	}.compile().In(UTF8)
	// URIComponent is encodeURIComponent and decodeURIComponent.
	URIComponent = NewEncoding(Unreserved.With("!'()*")).In(UTF8)
)

var formLiteral = Alphanumeric.With("*-._")

// The dialects of application/x-www-form-urlencoded. All read + as a space.
var (
	// Form is URLSearchParams and, in a legacy charset, a browser.
	Form = dialect{literal: formLiteral, readPlus: true, writePlus: true}.compile()
	// FormPercent20 is Form with a space written as %20, which both form
	// parsers and decodeURIComponent read back.
	FormPercent20 = dialect{literal: formLiteral, readPlus: true}.compile()
	// HTMLForm is Form with every line break turned into CRLF first, as when
	// a browser submits a form.
	HTMLForm = dialect{literal: formLiteral, readPlus: true, writePlus: true, crlf: true}.compile()
	// Java is URLEncoder and URLDecoder. It differs from Form in a legacy
	// charset, where it uses Java's version of the charset and escapes every
	// byte of a multi-byte character.
	Java = dialect{literal: formLiteral, readPlus: true, writePlus: true, likeJava: true}.compile()
)
