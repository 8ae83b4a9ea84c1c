package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func wantsColor(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == ""
}

// printable writes as \xHH the bytes of whatever a terminal would obey or hide.
func printable(s string) string {
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		isInvalid := r == utf8.RuneError && size == 1
		if unicode.IsGraphic(r) && !isInvalid {
			out.WriteString(s[:size])
		} else {
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(&out, `\x%02X`, b)
			}
		}
		s = s[size:]
	}
	return out.String()
}

var withinLine = regexp.MustCompile(`[^\n\t]+`)

// printableLines is printable, but keeps line breaks and indentation.
func printableLines(text string) string {
	return withinLine.ReplaceAllStringFunc(text, printable)
}

// jsonLines leaves & as it is, since most targets hold one.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// printableError is for every error that a command returns, since any may quote a file's name, a config or a log.
func printableError(err error) error {
	if err == nil || printableLines(err.Error()) == err.Error() {
		return err
	}
	return errors.New(printableLines(err.Error()))
}
