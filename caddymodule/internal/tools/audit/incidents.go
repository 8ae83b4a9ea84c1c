package audit

import (
	"cmp"
	"slices"
)

const maxIncidents = 20

// incidents keeps a few of many, spread over the rules and the sites, so that a flood on one hides no other.
type incidents struct {
	kept    []Incident
	perRule map[ruleOfSite]int
	perSite map[string]int
}

type ruleOfSite struct {
	site, matcher string
}

func (i *Incident) rule() ruleOfSite {
	return ruleOfSite{i.Site, i.Matcher}
}

// isCrowded is true if add would not keep another incident of a rule, which saves making one.
func (s *incidents) isCrowded(rule ruleOfSite) bool {
	if len(s.kept) < maxIncidents {
		return false
	}
	most := s.kept[s.mostCrowded()].rule()
	order := cmp.Or(s.perRule[rule]+1-s.perRule[most], s.countBeside(rule.site, most.site)-s.perSite[most.site])
	return order >= 0
}

// countBeside returns how many a site would have, if it got the place of one of another.
func (s *incidents) countBeside(site, other string) int {
	if site == other {
		return s.perSite[site]
	}
	return s.perSite[site] + 1
}

// add takes an incident whose rule is not crowded.
func (s *incidents) add(incident Incident) {
	isRepeat := func(known Incident) bool {
		known.Time = incident.Time
		return known == incident
	}
	if slices.ContainsFunc(s.kept, isRepeat) {
		return
	}
	if s.kept == nil {
		s.perRule = map[ruleOfSite]int{}
		s.perSite = map[string]int{}
	}
	if len(s.kept) == maxIncidents {
		i := s.mostCrowded()
		s.count(&s.kept[i], -1)
		s.kept = slices.Delete(s.kept, i, i+1)
	}
	s.kept = append(s.kept, incident)
	s.count(&incident, 1)
}

func (s *incidents) count(incident *Incident, change int) {
	s.perRule[incident.rule()] += change
	s.perSite[incident.Site] += change
	if s.perRule[incident.rule()] == 0 {
		delete(s.perRule, incident.rule())
	}
}

// mostCrowded returns the index of the last one of the rule, and then of the site, that has the most.
func (s *incidents) mostCrowded() (index int) {
	for i := range s.kept {
		this, most := &s.kept[i], &s.kept[index]
		if cmp.Or(s.perRule[this.rule()]-s.perRule[most.rule()], s.perSite[this.Site]-s.perSite[most.Site]) >= 0 {
			index = i
		}
	}
	return index
}

// list is never nil.
func (s *incidents) list() []Incident {
	return append([]Incident{}, s.kept...)
}
