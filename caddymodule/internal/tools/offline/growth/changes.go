package growth

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"
)

func (m *measure) rewrite(r *rewrite.Rewrite) {
	newPath, newQuery, _ := strings.Cut(r.URI, "?")
	m.written[path] = m.text(newPath)
	m.written[query] = m.text(newQuery)
	for _, op := range r.URISubstring {
		m.replace(path, regexp.QuoteMeta(op.Find), op.Replace)
		m.replace(query, regexp.QuoteMeta(op.Find), op.Replace)
	}
	for _, op := range r.PathRegexp {
		m.replace(path, op.Find, op.Replace)
	}
	if r.Query == nil {
		return
	}
	for _, op := range slices.Concat(r.Query.Set, r.Query.Add) {
		m.written[query] = m.current(query) + m.text(op.Val)
	}
	for _, op := range r.Query.Replace {
		m.replace(query, cmp.Or(op.SearchRegexp, regexp.QuoteMeta(op.Search)), op.Replace)
	}
}

func (m *measure) changeHeaders(ops *headers.HeaderOps) {
	for name, values := range ops.Set {
		m.written[header+strings.ToLower(name)] = m.text(strings.Join(values, ""))
	}
	for name, values := range ops.Add {
		part := header + strings.ToLower(name)
		m.written[part] = m.current(part) + m.text(strings.Join(values, ""))
	}
	for name, replacements := range ops.Replace {
		for _, op := range replacements {
			m.replace(header+strings.ToLower(name), cmp.Or(op.SearchRegexp, regexp.QuoteMeta(op.Search)), op.Replace)
		}
	}
}

// current counts what the step has written so far.
func (m *measure) current(part string) int {
	return max(m.get(part), m.written[part])
}

// replace multiplies a length only where replacements feed on each other, as a to aa does. A list such as ä to ae, ö to oe does not.
func (m *measure) replace(part, expr, replacement string) {
	factor := max(1, repeatsOfGroup(replacement))
	if find, err := regexp.Compile(expr); err == nil {
		literal := group.ReplaceAllString(replacement, "")
		factor = max(factor, len(find.FindAllStringIndex(literal, -1)), len(find.FindAllStringIndex(m.replacement, -1)))
		m.replacement = literal
	}
	m.written[part] = min(m.current(part)*factor+m.text(replacement), maxLength+1)
}

var group = regexp.MustCompile(`\$\{?\w+\}?`)

// repeatsOfGroup returns how often the replacement for a regexp holds the group that it holds most.
func repeatsOfGroup(replacement string) (most int) {
	uses := map[string]int{}
	for _, name := range group.FindAllString(replacement, -1) {
		uses[name]++
		most = max(most, uses[name])
	}
	return most
}
