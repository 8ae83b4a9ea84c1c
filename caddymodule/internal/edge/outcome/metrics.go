package outcome

import (
	"errors"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Metrics are the counters that all handlers of one config share.
type Metrics struct {
	byAction, byRule *prometheus.CounterVec
	// hosts is nil unless the counters have a host label.
	hosts *hostLabels
	// Without that label, these save looking up a series for each request.
	ofAction [Refused + 1]prometheus.Counter
	ofRule   []prometheus.Counter
}

// NewMetrics registers the counters with the config that is being provisioned,
// or finds those of an earlier handler.
func NewMetrics(ctx caddy.Context) (*Metrics, error) {
	app := HTTPApp(ctx)
	isPerHost := countsPerHost(app)
	m := &Metrics{
		byAction: newCounters("requests_total", "action", isPerHost, "Requests that were, or would have been, changed, widened or refused."),
		byRule:   newCounters("rules_total", "rule", isPerHost, "Requests to which each rule applied."),
	}
	err := ctx.GetMetricsRegistry().Register(m)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := taken.ExistingCollector.(*Metrics); ok {
			return existing, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	if isPerHost {
		m.hosts = newHostLabels(app)
	}
	m.startAtZero()
	return m, nil
}

func newCounters(name, label string, isPerHost bool, help string) *prometheus.CounterVec {
	labels := []string{label}
	if isPerHost {
		labels = append(labels, "host")
	}
	return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "caddy", Subsystem: "normalize_url", Name: name, Help: help}, labels)
}

// startAtZero makes series before their first increase, so that rate() sees it.
// It makes none for the rules of each host, which would be dozens for every site.
func (m *Metrics) startAtZero() {
	if m.hosts != nil {
		for _, host := range append(m.hosts.expected, otherHost) {
			for action := Reported; action <= Refused; action++ {
				m.byAction.WithLabelValues(action.String(), host)
			}
		}
		return
	}
	for action := Reported; action <= Refused; action++ {
		m.ofAction[action] = m.byAction.WithLabelValues(action.String())
	}
	for rule := range normalize.AllRules.All() {
		m.ofRule = append(m.ofRule, m.byRule.WithLabelValues(rule.String()))
	}
}

func (m *Metrics) actionCounter(action Action, host string) prometheus.Counter {
	if m.hosts == nil {
		return m.ofAction[action]
	}
	return m.byAction.WithLabelValues(action.String(), host)
}

func (m *Metrics) ruleCounter(rule normalize.Rule, host string) prometheus.Counter {
	if m.hosts == nil {
		return m.ofRule[rule]
	}
	return m.byRule.WithLabelValues(rule.String(), host)
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	m.byAction.Describe(descriptions)
	m.byRule.Describe(descriptions)
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	m.byAction.Collect(metrics)
	m.byRule.Collect(metrics)
}

// Count counts what of o has not been counted yet.
func (o *Outcome) Count() {
	if o == nil || len(o.Verdicts) == 0 {
		return
	}
	m := o.Verdicts[0].by.Metrics
	if !o.isCounted {
		m.actionCounter(o.Action, o.hostLabel).Inc()
		o.isCounted = true
	}
	for rule := range (o.Rules &^ o.countedRules).All() {
		m.ruleCounter(rule, o.hostLabel).Inc()
	}
	o.countedRules |= o.Rules
}
