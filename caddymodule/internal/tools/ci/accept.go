package ci

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// A comment is one that speaks to us, such as "# normalize-url: accept leak, dead_rule because…".
type comment struct {
	check.Place
	// about is its own line if it ends one, and else the next that is no comment.
	about int
	kinds []check.Kind
}

var (
	ourComment = regexp.MustCompile(`(?i)(?:^|\s)#+\s*normalize[-_]url\s*:(.*)`)
	acceptance = regexp.MustCompile(`(?i)^\s*accept\s+(\w+(?:\s*,\s*\w+)*)`)
	word       = regexp.MustCompile(`\w+`)
)

func commentsIn(source *load.Source) (comments []comment) {
	if source.IsJSON {
		return nil
	}
	isComment := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
	for _, file := range slices.Sorted(maps.Keys(source.Files)) {
		lines := strings.Split(source.Files[file], "\n")
		for i, line := range lines {
			match := ourComment.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			about := i
			for about < len(lines) && isComment(lines[about]) {
				about++
			}
			comments = append(comments, comment{check.Place{File: file, Line: i + 1}, about + 1, kindsIn(match[1])})
		}
	}
	return comments
}

func kindsIn(text string) (kinds []check.Kind) {
	match := acceptance.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	for i, name := range word.FindAllString(strings.ToLower(match[1]), -1) {
		// A comma may also start the reason.
		if i > 0 && !isAnalyzer(check.Kind(name)) {
			break
		}
		kinds = append(kinds, check.Kind(name))
	}
	return kinds
}

func isAnalyzer(kind check.Kind) bool {
	return slices.ContainsFunc(check.Analyzers, func(a check.Analyzer) bool { return a.Name == kind })
}

// A subject is a kind of finding at a line.
type subject struct {
	kind check.Kind
	file string
	line int
}

func subjectAt(kind check.Kind, file string, line int) subject {
	// A report shortens the names of files.
	absolute, _ := filepath.Abs(file)
	return subject{kind, absolute, line}
}

// accept marks the findings that comments accept, and returns warnings for the comments that accept
// none. If only some sites were checked, a comment may be for another, and just a mistaken one is named.
func accept(findings []check.Finding, comments []comment, hasAllSites bool) (warnings []check.Finding) {
	bySubject := map[subject][]*check.Finding{}
	for i := range findings {
		f := &findings[i]
		for _, place := range append(slices.Clip(f.Lines), f.Place) {
			key := subjectAt(f.Kind, place.File, place.Line)
			bySubject[key] = append(bySubject[key], f)
		}
	}
	for _, c := range comments {
		if c.kinds == nil || !isAnalyzer(c.kinds[0]) {
			warnings = append(warnings, c.warning("this comment names no kind of finding", "write `accept` and one of "+analyzerNames()))
			continue
		}
		for _, kind := range c.kinds {
			accepted := bySubject[subjectAt(kind, c.File, c.about)]
			for _, f := range accepted {
				f.Accepted = true
			}
			if accepted == nil && hasAllSites {
				message := fmt.Sprintf("this comment accepts nothing: line %d has no finding of the kind %s", c.about, kind)
				warnings = append(warnings, c.warning(message, "remove it, or put it on the rule's line or the one above"))
			}
		}
	}
	return warnings
}

func (c comment) warning(message, advice string) check.Finding {
	return check.Finding{Level: check.Warning, Kind: UnusedAccept, Place: c.Place, Message: message, Advice: advice}
}

func analyzerNames() string {
	var names []string
	for _, a := range check.Analyzers {
		names = append(names, string(a.Name))
	}
	return strings.Join(names, ", ")
}
