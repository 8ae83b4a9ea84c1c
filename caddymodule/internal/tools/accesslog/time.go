package accesslog

import (
	"strconv"
	"strings"
	"time"
)

// The layouts behind the names that Caddy's time_format takes. Each also reads
// fractions of a second.
var layouts = []string{
	"2006/01/02 15:04:05",
	"02/Jan/2006:15:04:05 -0700",
	"2006-01-02T15:04:05Z0700",
	time.RFC3339,
}

// trailingTime returns the time at the end of text, or the zero time.
func trailingTime(text string) time.Time {
	words := strings.Fields(text)
	for count := 1; count <= min(2, len(words)); count++ {
		if t := parseTime(strings.Join(words[len(words)-count:], " ")); !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

func parseTime(text string) time.Time {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return unixTime(number)
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// unixTime finds the unit in which a number is a time between 2001 and 2096.
func unixTime(number float64) time.Time {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Nanosecond} {
		if nanoseconds := number * float64(unit); 1e18 <= nanoseconds && nanoseconds < 4e18 {
			// A float64 of this size holds no finer digits.
			return time.Unix(0, int64(nanoseconds)).Round(time.Microsecond).UTC()
		}
	}
	return time.Time{}
}
