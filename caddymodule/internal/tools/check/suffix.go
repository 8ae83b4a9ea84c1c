package check

import (
	"fmt"
	"path"
	"strings"
)

func (r *rule) findSuffixAllowed() (Finding, bool) {
	for _, allowed := range r.openings() {
		paths := samples(allowed.Pattern)
		if !allowed.IsSuffix || len(paths) == 0 {
			continue
		}
		// To send *.php to PHP is routing.
		suffix := path.Ext(paths[0])
		if suffix == "" || suffix == ".php" {
			continue
		}
		for _, p := range r.stopped {
			stem, reader := p.path(), "Rails"
			if strings.HasSuffix(stem, ".php") {
				stem, reader = stem+"/a", "PHP"
			}
			witness := p.withPath(stem + suffix)
			// With another suffix it must be stopped, or it is not the suffix that lets it in.
			if strings.HasSuffix(stem, "/") || !r.site.follow(p.withPath(stem+".other"), detour{}).meets(r.step) {
				continue
			}
			if result, ok := r.escapes(p.request, witness); !ok || result.End.FastCGI && reader != "PHP" {
				continue
			}
			at := allowed.at.LineOf(allowed.Text)
			f := r.site.finding(Warning, SuffixAllowed, at, r.matcher(), witness)
			f.Message = fmt.Sprintf("`%s` lets any path with that suffix past `%s`, also one that %s reads as %s", allowed.Text, r.directive(), reader, p.target)
			f.Advice = "allow the directory that holds these files instead"
			if f.Fix = at.WithGlob("/assets/*", func(word string) bool { return strings.HasPrefix(word, "*.") }); f.Fix != "" {
				f.Advice += ", as in"
			}
			return f, true
		}
	}
	return Finding{}, false
}
