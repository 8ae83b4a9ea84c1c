package accesslog

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	errBadJSON     = errors.New("invalid JSON")
	errForeignJSON = errors.New("JSON line is not from Caddy")
)

// parseJSON reads a line of `format json`.
func parseJSON(line string) (Entry, error) {
	if !gjson.Valid(line) {
		return Entry{}, errBadJSON
	}
	logger := gjson.Get(line, "logger").Str
	request := gjson.Get(line, "request").Raw
	if isAccessLogger(logger) {
		return fromFields(line, request)
	}
	level := gjson.Get(line, "level").Str
	message := gjson.Get(line, "msg").Str
	// Docker's files, and journalctl -o json, wrap a line.
	wrapped := strings.TrimSpace(cmp.Or(gjson.Get(line, "log").Str, gjson.Get(line, "MESSAGE").Str))
	// Error and debug lines hold the request too, and would count it twice. Where
	// the config renames or drops the logger's key, the message tells them apart.
	isAccessMessage := message == "" || message == "handled request" || message == "NOP"
	switch {
	case logger == "" && strings.HasPrefix(request, "{") && isAccessMessage:
		return fromFields(line, request)
	case strings.HasPrefix(logger, "http."), isLevel(withoutColours(level)) && message != "" && gjson.Get(line, "ts").Exists():
		return Entry{}, ErrOtherLogger
	case strings.HasPrefix(wrapped, "{"):
		return parseJSON(wrapped)
	case wrapped != "":
		return parsePrefixed(wrapped)
	}
	return Entry{}, errForeignJSON
}

// Lines of `journalctl -u caddy` that come from no logger of Caddy's: the
// journal's marks, systemd's messages, and what `caddy run --environ` prints.
var journalNoise = regexp.MustCompile(`^-- .* --$|^[^"]* systemd\[\d+\]: |^[^"]* caddy\[\d+\]: [\w.]+=`)

// parsePrefixed reads a line with text before its JSON: the columns of `format
// console`, what docker or journald put before a line, or both.
func parsePrefixed(line string) (Entry, error) {
	prefix, _, _ := strings.Cut(line, `{"`)
	object := line[len(prefix):]
	prefix = withoutColours(prefix)

	// The columns are time, level, logger and message. journalctl writes each tab as spaces.
	columns := strings.Split(strings.ReplaceAll(prefix, "        ", "\t"), "\t")
	level := slices.IndexFunc(columns, isLevel)
	isConsole := level >= 1 && level+1 < len(columns)
	switch {
	case isConsole && isAccessLogger(columns[level+1]):
		if !gjson.Valid(object) {
			return Entry{}, errBadJSON
		}
		entry, err := fromFields(object, gjson.Get(object, "request").Raw)
		if err == nil {
			entry.stamp = columns[level-1]
		}
		return entry, err
	case isConsole && !trailingTime(columns[level-1]).IsZero():
		return Entry{}, ErrOtherLogger
	case object != "" && strings.HasSuffix(prefix, " ") && !strings.Contains(prefix, `"`):
		return parseJSON(object)
	case journalNoise.MatchString(line):
		return Entry{}, ErrOtherLogger
	}
	return Entry{}, errUnknownFormat
}

// fromFields reads the JSON of an access line, which both formats share.
func fromFields(object, request string) (Entry, error) {
	e := Entry{Scheme: "http", object: object, request: request}
	for key, value := range gjson.Parse(request).ForEach {
		switch key.Str {
		case "method":
			e.Method = value.Str
		case "host":
			e.Host = value.Str
		case "uri":
			e.Target = value.Str
		case "tls":
			e.Scheme = "https"
		}
	}
	// A log filter may have deleted the target, or put a hash in its place.
	if !startsAsTarget(e.Target) && !strings.Contains(e.Target, ":") && !e.isTunnel() {
		return Entry{}, errNoRequest
	}
	return e, nil
}

func isAccessLogger(name string) bool {
	return name == "http.log.access" || strings.HasPrefix(name, "http.log.access.")
}

func isLevel(word string) bool {
	return slices.ContainsFunc([]string{"info", "error", "warn", "debug", "panic", "fatal"}, func(level string) bool {
		return strings.EqualFold(word, level)
	})
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func withoutColours(text string) string {
	return colourCode.ReplaceAllLiteralString(text, "")
}
