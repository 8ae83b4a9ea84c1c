package check

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// findSuffixAllowed reports an exemption or an allow rule like *.css before a back end.
func findSuffixAllowed(r *rule) *draft {
	if !r.site.allowsBySuffix() && !slices.ContainsFunc(r.exemptions(), isBySuffix) {
		return nil
	}
	for _, p := range r.stopped {
		for _, o := range r.openingsPast(p, func(o *opening) bool { return o.clue.IsSuffix }) {
			if d := r.trySuffix(p, o); d != nil {
				return d
			}
		}
	}
	return nil
}

func isBySuffix(o opening) bool {
	return o.clue.IsSuffix
}

func (r *rule) trySuffix(p plain, o *opening) *draft {
	suffix := path.Ext(o.request.path())
	// To send *.php to PHP is routing.
	if suffix == "" || suffix == ".php" || strings.HasSuffix(p.path(), "/") {
		return nil
	}
	stem, reader := p.path(), "Rails"
	if strings.HasSuffix(stem, ".php") {
		stem, reader = stem+"/a", "PHP"
	}
	// With another suffix it must be stopped, or it is not the suffix that lets it in.
	if !r.site.follow(p.sentAs(stem + ".other")).meets(r.step) {
		return nil
	}
	j, isPast := r.getsPast(p.sentAs(stem + suffix))
	if !isPast || !j.end.IsBackEnd() || !j.keepsFile() || !r.site.endsWhere(j, p) {
		return nil
	}
	d := r.newDraft(Warning, SuffixAllowed, j.request)
	d.Place = o.step.at.LineOf(o.clue.Text).Place
	d.Lines = appendNew(d.Lines, d.Place)
	d.Message = fmt.Sprintf("`%s` lets any path with that suffix past `%s`, also one that %s reads as %s", o.clue.Text, r.directive(), reader, p.target)
	d.Advice = "allow the directory that holds these files instead, as in `/assets/*`"
	return d
}
