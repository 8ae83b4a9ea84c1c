//go:build interop

package interop

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

// A gap is a kind of spelling that gets past a rule even with the directive,
// since stopping it would break legitimate requests. With backend set, a deny
// rule has none.
type gap string

const (
	// Rails serves /report.csv for /report.csv.json, but app.config.js must pass *.config.
	namedLikeFile gap = "Rails route named like a file"
	// Rails serves /admin for /admin.json, but /config.json must pass /config/*.
	formatOnPrefix gap = "Rails format on the prefix itself"
	// Caddy's path matcher ignores letter case, and most routers don't.
	caseIntoCatchAll gap = "letter case into the catch-all"
	// The rule asks for no more than the suffix, and the path has it.
	allowedSuffix gap = "path has the allowed suffix"
)

var (
	reportWithFormat = regexp.MustCompile(`^/report\.csv\.[^/.]+/*$`)
	adminWithFormat  = regexp.MustCompile(`^/admin\.[^/.]+/*$`)
)

// gapOf returns the gap through which a request arrived, or "" if none explains it.
func gapOf(b backEnd, s setup, r rule, got arrival) gap {
	isUnnamedRails := b.name == "Rails" && s == byDefault
	switch {
	case r.protects == report && isUnnamedRails && reportWithFormat.MatchString(got.target):
		return namedLikeFile
	case r.protects == admin && isUnnamedRails && adminWithFormat.MatchString(got.target):
		return formatOnPrefix
	case r == allowPrefix && got.route == catchAll && strings.HasPrefix(got.target, "/PUBLIC/"):
		return caseIntoCatchAll
	case r == allowSuffix && isNamedCSS(got.target):
		return allowedSuffix
	}
	return ""
}

// isNamedCSS reports whether a path ends in .css both with and without its parameters.
func isNamedCSS(target string) bool {
	name, _ := url.PathUnescape(path.Base(target))
	withoutParams, _, _ := strings.Cut(name, ";")
	return path.Ext(name) == ".css" && path.Ext(withoutParams) == ".css"
}
