package gate

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A tester holds a config to expectations.
type tester struct {
	config  *offline.Config
	chosen  choice
	backend []reading.Platform
}

func (t tester) test(list []Expectation) (failures []check.Finding, err error) {
	backEnds := map[string]*backEnd{}
	for _, e := range list {
		trials, err := t.trialsOf(e)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Place, err)
		}
		for _, tr := range trials {
			key := tr.request.Scheme + "://" + tr.request.Host
			if backEnds[key] == nil {
				backEnds[key] = backEndOf(tr.site, tr.request.Host, t.backend)
			}
			if f := tr.run(backEnds[key]); f != nil {
				failures = append(failures, *f)
			}
		}
	}
	return failures, nil
}

// trialsOf returns one for the host that a line names, or else one for each chosen site.
func (t tester) trialsOf(e Expectation) (trials []trial, err error) {
	hosts := []string{e.Host}
	if e.Host == "" && !t.chosen.isAll() {
		hosts = t.chosen.hosts
	}
	for _, host := range hosts {
		request := offline.Request{Method: e.Method, Scheme: e.Scheme, Host: host, Target: e.Target}
		site, err := t.config.Find(&request, "")
		switch {
		case err != nil && host == "":
			return nil, errors.New("the config has several sites, so write the whole URL, or pass --site")
		case err != nil:
			return nil, fmt.Errorf("the config has no site for the host %.100q", host)
		case e.Host == "" || t.chosen.has(site):
			trials = append(trials, trial{e, site, request})
		}
	}
	return trials, nil
}

// A trial is an expectation, put to one site.
type trial struct {
	Expectation
	site    *offline.Site
	request offline.Request
}

// run returns nil if the expectation is met.
func (tr trial) run(b *backEnd) *check.Finding {
	plain := tr.serve(tr.Target)
	if tr.Want == Allow {
		if slices.ContainsFunc(plain, answer.isServed) {
			return nil
		}
		return tr.failure(tr.Target, "is not served", plain[0].fate(), "narrow the rule, or correct the list")
	}
	if i := slices.IndexFunc(plain, answer.isHandedOut); i >= 0 {
		return tr.failure(tr.Target, "gets through", plain[i].fate(), "add a rule for it, or correct the list")
	}
	for _, s := range b.spellingsOf(tr.Target) {
		for i, spelled := range tr.serve(s.Target) {
			if b.fallsFor(s, spelled, plain[min(i, len(plain)-1)]) {
				how := fmt.Sprintf("is stopped as written, but another spelling %s (%s)", spelled.fate(), s.Names)
				return tr.failure(s.Target, "gets through", how, b.advice())
			}
		}
	}
	return nil
}

func (tr trial) failure(witness, label, how, advice string) *check.Finding {
	request := tr.Host + tr.Target
	f := &check.Finding{
		Level: check.Error, Kind: Unexpected, Site: tr.site.String(), Place: tr.Place,
		Witness: check.Witness{Target: witness, Host: tr.Host}, Label: label, Advice: advice,
	}
	if tr.Method != http.MethodGet {
		f.Method = tr.Method
		request = tr.Method + " " + request
	}
	f.Message = fmt.Sprintf("`%s %s` %s", tr.Want, request, how)
	return f
}
