package check

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// findSuffixAllowed reports an exemption or an allow rule like *.css before a back end.
func findSuffixAllowed(r *rule) *draft {
	for _, p := range r.stopped {
		if strings.HasSuffix(p.path(), "/") || p.to.end != nil && !p.to.end.IsBackEnd() {
			continue
		}
		for _, o := range r.openingsPast(p, func(o journey) bool { return slices.ContainsFunc(o.conditions, isBySuffix) }) {
			if d := r.trySuffix(p, o); d != nil {
				return d
			}
		}
	}
	return nil
}

// isBySuffix is false for *.php, since to send that to PHP is routing.
func isBySuffix(c condition) bool {
	return c.clue != nil && c.clue.IsSuffix && !c.view.isFixed && !strings.Contains(c.clue.Text, "php")
}

func (r *rule) trySuffix(p plain, o journey) *draft {
	suffix := path.Ext(o.request.path())
	stem, reader := p.path(), "Rails"
	if strings.HasSuffix(stem, ".php") {
		stem, reader = stem+"/a", "PHP"
	}
	j := r.site.follow(p.sentAs(stem + suffix))
	// With another suffix it must be stopped, or it is not the suffix that lets it in.
	if suffix == "" || !r.site.isServed(j) || !j.end.IsBackEnd() || !r.site.follow(p.sentAs(stem+".other")).meets(r.step) {
		return nil
	}
	// try_files may send it to another script, or to none.
	runsSameScript := reader == "PHP" && p.to.keepsFile() && scriptOf(j.path) == p.to.path
	if !j.keepsFile() || j.end.FastCGI && !runsSameScript || !r.site.endsWhere(j, p) || !r.isGotPast(j) {
		return nil
	}
	by := o.conditions[slices.IndexFunc(o.conditions, isBySuffix)]
	d := r.newDraft(Warning, SuffixAllowed, j)
	d.Place = r.site.about[by.route].steps[0].at.LineOf(by.clue.Text).Place
	d.Lines = appendNew(d.Lines, d.Place)
	d.Message = fmt.Sprintf("`%s` lets any path with that suffix past `%s`, also one that %s reads as %s", by.clue.Text, r.directive(), reader, p.target)
	d.Advice = "allow the directory that holds these files instead, as in `/assets/*`"
	return d
}
