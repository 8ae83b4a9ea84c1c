package normalize

import "github.com/caddynormalizeurl/caddy-normalize-url/codec"

func addTrailingSlash(e *editor) error {
	if end := len(e.text); lacksTrailingSlash(e.text) {
		e.replace(RuleTrailingSlash, end, end, "/")
	}
	return nil
}

func removeTrailingSlashes(e *editor) error {
	end := len(e.text)
	for hasTrailingSlash(e.text[:end]) {
		end--
	}
	if end < len(e.text) {
		e.cut(RuleTrailingSlash, end, len(e.text))
	}
	return nil
}

// needsTrailingSlashPass reports whether choice would change path.
func needsTrailingSlashPass[S string | []byte](choice TrailingSlash, path S) bool {
	if choice == TrailingSlashAdd {
		return lacksTrailingSlash(path)
	}
	return choice == TrailingSlashRemove && hasTrailingSlash(path)
}

// hasTrailingSlash is false for the path /, whose slash is a leading one.
func hasTrailingSlash[S string | []byte](path S) bool {
	return len(path) > 1 && path[len(path)-1] == '/'
}

// lacksTrailingSlash is false for a last segment with a dot, which is likely to
// name a file. An escaped dot counts, so that encoded_dot makes no difference.
func lacksTrailingSlash[S string | []byte](path S) bool {
	start := len(path)
	for ; start > 0 && path[start-1] != '/'; start-- {
		rest := path[start-1:]
		b, escaped := codec.Unescape(rest)
		isEscapedDot := escaped && b == '.'
		if rest[0] == '.' || isEscapedDot {
			return false
		}
	}
	return start < len(path)
}
