package normalize

// A pipeline is the work that a policy does on the path, or on the query.
type pipeline struct {
	passes passList
	// scanner accepts only text on which no pass would act. It does not judge
	// the slashes at the two ends of a path.
	scanner       *scanner
	trailingSlash TrailingSlash
}

// A pass edits the text in an editor, or refuses it.
type pass func(*editor) error

type passList []pass

func (l *passList) addIf(wanted bool, p pass) {
	if wanted {
		*l = append(*l, p)
	}
}

// needsNoPass reports whether a scan proves a path, or a query with its ?, to
// be canonical. False proves nothing.
func needsNoPass[S string | []byte](p *pipeline, text S) bool {
	isQuery := len(text) > 0 && text[0] == '?'
	startsWell := isQuery || hasOneLeadingSlash(text)
	return startsWell && accepts(p.scanner, text) && !needsTrailingSlashPass(p.trailingSlash, text)
}
