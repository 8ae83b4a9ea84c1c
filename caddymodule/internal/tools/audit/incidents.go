package audit

import (
	"cmp"
	"slices"
)

const maxIncidents = 20

// incidents are a few of many, spread over the rules and the sites, so that a flood on one hides no other.
type incidents []Incident

func (s *incidents) add(incident Incident) {
	isRepeat := func(known Incident) bool {
		known.Time = incident.Time
		return known == incident
	}
	if slices.ContainsFunc(*s, isRepeat) {
		return
	}
	*s = append(*s, incident)
	if len(*s) > maxIncidents {
		i := s.mostCrowded()
		*s = slices.Delete(*s, i, i+1)
	}
}

// mostCrowded returns the index of the last one of the rule, and then of the site, that has the most.
func (s *incidents) mostCrowded() (index int) {
	all := *s
	mostOfRule, mostOfSite := 0, 0
	for i := range all {
		ofRule, ofSite := 0, 0
		for j := range all {
			if all[j].Site != all[i].Site {
				continue
			}
			ofSite++
			if all[j].Matcher == all[i].Matcher {
				ofRule++
			}
		}
		if cmp.Or(ofRule-mostOfRule, ofSite-mostOfSite) >= 0 {
			index, mostOfRule, mostOfSite = i, ofRule, ofSite
		}
	}
	return index
}
