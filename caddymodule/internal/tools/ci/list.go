package ci

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

// A Want is what should become of a request.
type Want string

// The words with which a line of a list starts.
const (
	Deny  Want = "deny"
	Allow Want = "allow"
)

// An Expectation is one line of a list.
type Expectation struct {
	check.Place
	Want Want
	// Scheme and Host are empty if the line has just a path.
	Method, Scheme, Host, Target string
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// ParseList reads the expectations in the content of a file.
func ParseList(file string, content []byte) (list []Expectation, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for i, line := range lineEnd.Split(string(text), -1) {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		e := Expectation{Place: check.Place{File: file, Line: i + 1}}
		if err := e.read(words); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Place, err)
		}
		list = append(list, e)
	}
	if list == nil {
		return nil, fmt.Errorf("%s: the list has no deny or allow line, so it would test nothing", file)
	}
	return list, nil
}

var methodName = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]*$`)

func (e *Expectation) read(words []string) error {
	e.Want = Want(strings.ToLower(words[0]))
	if e.Want != Deny && e.Want != Allow {
		return fmt.Errorf("a line starts with deny or allow, not with %.40q", words[0])
	}
	rest := words[1:]
	e.Method = http.MethodGet
	if i := slices.IndexFunc(rest, methodName.MatchString); i >= 0 && len(rest) == 2 {
		e.Method = strings.ToUpper(rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	if len(rest) != 1 {
		return fmt.Errorf("%s takes one URL, and a method if it is not GET; write a space in a URL as %%20", e.Want)
	}
	if !utf8.ValidString(rest[0]) {
		return errors.New("the URL is not UTF-8; save the list as UTF-8, or write the bytes as %XX")
	}
	return e.readURL(rest[0])
}

// urlParts are the scheme, the host and the target. A fragment is never sent.
var urlParts = regexp.MustCompile(`^(?:(?i:(https?))://)?([^/?#]*)([^#]*)`)

func (e *Expectation) readURL(url string) error {
	parts := urlParts.FindStringSubmatch(url)
	e.Scheme, e.Host, e.Target = strings.ToLower(parts[1]), strings.ToLower(parts[2]), escapeAsBrowser(parts[3])
	isPath := e.Scheme == "" && e.Host == "" && strings.HasPrefix(e.Target, "/")
	// With neither a scheme nor a slash, admin.php may as well be a path that lacks its slash.
	isDelimited := e.Scheme != "" || strings.HasPrefix(e.Target, "/")
	isWhole := e.Host != "" && !strings.HasSuffix(e.Host, ":") && isDelimited
	if !isPath && !isWhole {
		return fmt.Errorf("%.100q is no URL; write /path or https://host/path", url)
	}
	if !strings.HasPrefix(e.Target, "/") {
		e.Target = "/" + e.Target
	}
	return nil
}

// escapeAsBrowser is for a URL that was copied from an address bar, which shows other scripts unescaped.
func escapeAsBrowser(target string) string {
	var escaped strings.Builder
	for _, b := range []byte(target) {
		if b < utf8.RuneSelf {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
