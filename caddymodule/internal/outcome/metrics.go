package outcome

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// Metrics are the counters that all handlers of one config share.
type Metrics struct {
	requests map[Action]prometheus.Counter
	rules    map[normalize.Rule]prometheus.Counter
}

// NewMetrics registers the counters, or finds those of an earlier handler.
// Every series starts at zero, so that rate() sees its first increase.
func NewMetrics(registry prometheus.Registerer) (*Metrics, error) {
	requests, err := register(registry, "requests_total", "action", "Requests that were, or would have been, changed or refused.")
	if err != nil {
		return nil, err
	}
	rules, err := register(registry, "rules_total", "rule", "Requests to which each rule applied.")
	if err != nil {
		return nil, err
	}
	m := &Metrics{map[Action]prometheus.Counter{}, map[normalize.Rule]prometheus.Counter{}}
	for action := Reported; action <= Refused; action++ {
		m.requests[action] = requests.WithLabelValues(action.String())
	}
	for rule := range normalize.AllRules.All() {
		m.rules[rule] = rules.WithLabelValues(rule.String())
	}
	return m, nil
}

func register(registry prometheus.Registerer, name, label, help string) (*prometheus.CounterVec, error) {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: "caddy", Subsystem: "normalize_url", Name: name, Help: help,
	}, []string{label})
	err := registry.Register(counters)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := taken.ExistingCollector.(*prometheus.CounterVec); ok {
			return existing, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("registering %s: %w", name, err)
	}
	return counters, nil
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
