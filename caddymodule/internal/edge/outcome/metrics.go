package outcome

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Metrics are the counters that all handlers of one config share.
type Metrics struct {
	byAction, byRule *prometheus.CounterVec
	// These save looking up a label for each request.
	requests map[Action]prometheus.Counter
	rules    map[normalize.Rule]prometheus.Counter
}

// NewMetrics registers the counters, or finds those of an earlier handler.
// Every series starts at zero, so that rate() sees its first increase.
func NewMetrics(registry prometheus.Registerer) (*Metrics, error) {
	counters := func(name, label, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "caddy", Subsystem: "normalize_url", Name: name, Help: help}, []string{label})
	}
	m := &Metrics{
		byAction: counters("requests_total", "action", "Requests that were, or would have been, changed, widened or refused."),
		byRule:   counters("rules_total", "rule", "Requests to which each rule applied."),
		requests: map[Action]prometheus.Counter{}, rules: map[normalize.Rule]prometheus.Counter{},
	}
	err := registry.Register(m)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := taken.ExistingCollector.(*Metrics); ok {
			return existing, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	for action := Reported; action <= Refused; action++ {
		m.requests[action] = m.byAction.WithLabelValues(action.String())
	}
	for rule := range normalize.AllRules.All() {
		m.rules[rule] = m.byRule.WithLabelValues(rule.String())
	}
	return m, nil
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
func (m *Metrics) Count(o *Outcome) {
	if !o.isCounted {
		m.requests[o.Action].Inc()
	}
	for rule := range (o.Rules &^ o.countedRules).All() {
		m.rules[rule].Inc()
	}
	o.isCounted, o.countedRules = true, o.countedRules|o.Rules
}
