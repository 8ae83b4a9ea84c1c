package load

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Nothing marks a secret in a config, so they are told by their form, or by the name that they go with.
const (
	hidden = "[secret]"
	// minSecret keeps a short value, which any text may hold, from garbling a report.
	minSecret = 6

	secretName   = `[\w-]*(?:token|secret|passw|authorization|credential|cookie|signature|api[_-]?key|[_-]key\b|[_-]auth\b)[\w-]*`
	secretValue  = `(?:(?:Bearer|Basic|Token) +)?([^\s"'&{}*/@` + "`" + `][^\s"'&{}*` + "`" + `]*)`
	passwordHash = `\$(?:2[abxy]?|argon2\w+)\$[\w$./+=,]+`
)

// secretForms each capture one.
var secretForms = []*regexp.Regexp{
	regexp.MustCompile(`(` + passwordHash + `)`),
	regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@`),
	regexp.MustCompile(`(?i)[\s?&]` + secretName + `=` + secretValue),
	regexp.MustCompile(`(?i)"` + secretName + `"\s*:\s*\[?\s*"` + secretValue),
	regexp.MustCompile(`(?im)(?:^|\s)(?:header|header_up|request_header|env|vars)[ \t]+(?:[@/*]\S*[ \t]+)?\+?` + secretName + `[ \t]+["` + "`" + `]?` + secretValue),
	regexp.MustCompile(`(?i)\{http\.request\.[\w.]*` + secretName + `\}[\s=!]+["']?` + secretValue),
}

var (
	// wholeWord is none that is part of a path or a host. generated is true of a random one.
	wholeWord = regexp.MustCompile(`[\w+=.:/*-]{20,}`)
	generated = regexp.MustCompile(`^[\w+=-]*[[:alnum:]]{16}[\w+=/-]*$`)

	usedVariable   = regexp.MustCompile(`\{(?:\$|env\.)(\w+)(?::([^}]*))?\}`)
	secretVariable = regexp.MustCompile(`(?i)token|secret|passw|credential|(?:^|_)(?:api)?(?:key|pass|pwd|hash)(?:$|_)`)
	secretField    = regexp.MustCompile(`(?i)([?&;]` + secretName + `=)[^&;]{6,}`)
)

func secretsIn(text string) (secrets []string) {
	for _, use := range usedVariable.FindAllStringSubmatch(text, -1) {
		if secretVariable.MatchString(use[1]) {
			secrets = append(secrets, os.Getenv(use[1]), use[2])
		}
	}
	text = usedVariable.ReplaceAllStringFunc(text, func(use string) string {
		parts := usedVariable.FindStringSubmatch(use)
		return cmp.Or(os.Getenv(parts[1]), parts[2], use)
	})
	text = strings.NewReplacer("{header.", "{http.request.header.", "{query.", "{http.request.query.").Replace(text)
	for _, form := range secretForms {
		for _, found := range form.FindAllStringSubmatch(text, -1) {
			secrets = append(secrets, found[1])
		}
	}
	for _, word := range wholeWord.FindAllString(text, -1) {
		if generated.MatchString(word) && strings.ContainsAny(word, "0123456789") {
			secrets = append(secrets, word)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecret })
}

// hiderOf replaces each secret of some files, also as it is spelled in a URL or in JSON.
func hiderOf(files map[string]string) *strings.Replacer {
	var spellings []string
	for text := range maps.Values(files) {
		for _, secret := range secretsIn(text) {
			quoted := strconv.Quote(secret)
			spellings = append(spellings, secret, strings.ToLower(secret), url.QueryEscape(secret), url.PathEscape(secret), quoted[1:len(quoted)-1])
		}
	}
	// One may start another.
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, hidden)
	}
	return strings.NewReplacer(pairs...)
}

// Hide returns a text without the secrets of the config, and of the variables that it uses.
func (s *Source) Hide(text string) string {
	return s.hider().Replace(text)
}

// HideQuery returns a request's target without the values of the fields that are named like secrets.
func HideQuery(target string) string {
	return secretField.ReplaceAllString(target, "${1}"+hidden)
}
