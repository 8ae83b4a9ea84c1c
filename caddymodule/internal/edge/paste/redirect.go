package paste

import (
	"regexp"
	"slices"
	"strings"
)

// authority finds the host of a Location, with its user and port, as a browser does. For that a
// backslash is a slash, and behind a scheme any number of them will do.
var authority = regexp.MustCompile(`^[\x01- ]*(?:[a-zA-Z][a-zA-Z0-9+.-]*:[/\\]*|[/\\]{2,})([^/\\?#]*)`)

var (
	// A browser skips these, but Go's server turns line breaks into spaces over HTTP/1.1.
	asSent            = []*strings.Replacer{strings.NewReplacer("\t", "", "\n", "", "\r", ""), strings.NewReplacer("\t", "", "\n", " ", "\r", " ")}
	withoutDelimiters = strings.NewReplacer("/", "-", `\`, "-", "?", "-", "#", "-")
)

// LeavesSite reports whether text from the path gives the Location t a scheme, a host or a port that the config does not spell.
func (t Text) LeavesSite() bool {
	return slices.ContainsFunc(asSent, func(sent *strings.Replacer) bool { return Text(sent.Replace(string(t))).hasOtherAuthority() })
}

func (t Text) hasOtherAuthority() bool {
	actual := authority.FindStringSubmatch(t.String())
	if actual == nil {
		return false
	}
	outline, fromPath := t.outline()
	bounds := authority.FindStringSubmatchIndex(outline)
	if bounds == nil {
		return true
	}
	// Text from the path is meant as the host if it stands for all of it, and as a part if more of it follows.
	spelled := strings.TrimRight(outline[bounds[2]:bounds[3]], mark)
	if spelled == "" {
		return false
	}
	for _, piece := range fromPath {
		spelled = strings.Replace(spelled, mark, withoutDelimiters.Replace(piece), 1)
	}
	if strings.HasSuffix(spelled, ":") { // and as the port behind the config's own colon
		return strings.TrimRight(actual[1], "0123456789") != spelled
	}
	return actual[1] != spelled
}

// outline returns t with one mark for each piece from the path, and those pieces.
func (t Text) outline() (outline string, fromPath []string) {
	var text strings.Builder
	for piece, origin := range t.pieces {
		if origin == Meant {
			text.WriteString(piece)
		} else {
			text.WriteString(mark)
			fromPath = append(fromPath, piece)
		}
	}
	return text.String(), fromPath
}
