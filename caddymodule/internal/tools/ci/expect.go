package ci

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A tester holds a config to expectations.
type tester struct {
	*check.Inquiry
	config *offline.Config
	chosen choice
}

// test puts a line to the host that it names, or else to each chosen site.
func (t tester) test(e Expectation) (findings []check.Finding, err error) {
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
		case e.Host != "" && !t.chosen.has(site):
		case e.Want == Allow:
			findings = append(findings, t.allow(e, site, request)...)
		default:
			findings = append(findings, t.deny(e, site, request)...)
		}
	}
	return findings, nil
}

func (t tester) allow(e Expectation, site *offline.Site, request offline.Request) []check.Finding {
	t.KeepServed(site, request)
	answers := serve(site, request)
	if slices.ContainsFunc(answers, answer.isServed) {
		return nil
	}
	f := e.failure(site, answers[0].fate(), "narrow the rule, or correct the list")
	f.Label = "is not served"
	if answers[0].restsOnService() {
		f.Message += ", whose service decides for itself and is not asked here"
		f.Advice = "exempt it in the config, or take it off the list if the service lets it in"
	}
	return []check.Finding{f}
}

func (t tester) deny(e Expectation, site *offline.Site, request offline.Request) []check.Finding {
	answers := serve(site, request)
	if i := slices.IndexFunc(answers, answer.isHandedOut); i >= 0 {
		return []check.Finding{e.failure(site, answers[i].fate(), "add a rule for it, or correct the list")}
	}
	for _, a := range answers {
		if round := t.WayRound(site, a.request); round != nil {
			f := e.failure(site, "is stopped as written, but another URL for it gets through", round.Advice)
			f.Witness = round.Witness
			f.Host = e.Host
			return []check.Finding{f}
		}
	}
	i := slices.IndexFunc(answers, answer.restsOnService)
	if i < 0 {
		return nil
	}
	f := e.failure(site, "rests on "+describe(answers[i].Logins[0])+", whose service decides for itself and is not asked here", "try it on the running site")
	f.Level, f.Kind, f.Witness = check.Note, check.NotTried, check.Witness{}
	return []check.Finding{f}
}

func (e Expectation) failure(site *offline.Site, how, advice string) check.Finding {
	request := e.Host + e.Target
	f := check.Finding{
		Level: check.Error, Kind: Unexpected, Site: site.String(), Place: e.Place,
		Witness: check.Witness{Target: e.Target, Host: e.Host}, Advice: advice,
	}
	if e.Method != http.MethodGet {
		f.Method = e.Method
		request = e.Method + " " + request
	}
	f.Message = fmt.Sprintf("`%s %s` %s", e.Want, request, how)
	return f
}
