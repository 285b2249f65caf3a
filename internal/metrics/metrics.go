// Package metrics is LOTA's Prometheus metrics. Their labels hold only names of
// providers, kinds and reasons, never a value from a spec or a state.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	objectsDesc   = prometheus.NewDesc("lota_objects", "Objects by the reason of their Ready condition.", []string{"provider", "kind", "reason"}, nil)
	providersDesc = prometheus.NewDesc("lota_providers", "LotaProviders by the reason of their Ready condition.", []string{"provider", "reason"}, nil)
	modulesDesc   = prometheus.NewDesc("lota_modules", "LotaModules by the reason of their Ready condition.", []string{"provider", "reason"}, nil)
	waitingDesc   = prometheus.NewDesc("lota_plans_waiting", "Plans that wait for approval.", []string{"provider", "action"}, nil)
	recordsDesc   = prometheus.NewDesc("lota_records_without_object", "State records whose object does not exist.", nil, nil)
	processesDesc = prometheus.NewDesc("lota_provider_processes", "Provider processes that are running.", nil, nil)
	sandboxDesc   = prometheus.NewDesc("lota_sandbox_enabled", "1 if child processes are confined by Landlock.", nil, nil)

	storeLagDesc    = prometheus.NewDesc("lota_store_lag_seconds", "The age of the oldest change that the store lacks.", nil, nil)
	storeErrorsDesc = prometheus.NewDesc("lota_store_errors_total", "Requests to the store that have failed.", nil, nil)
	storeOwnedDesc  = prometheus.NewDesc("lota_store_owned", "1 if this cluster owns the store.", nil, nil)
)

// Census is what the operator serves at the moment of a scrape.
type Census struct {
	Objects   map[ObjectLabels]int
	Waiting   map[PlanLabels]int
	Providers map[string]string // the reason, by provider
	Modules   map[string]string // likewise
	// RecordsWithoutObject is of the whole state namespace, whichever shard wrote them.
	RecordsWithoutObject int
	Processes            int
	Sandbox              bool
	// Store is nil if there is none.
	Store *Store
}

// Store is how the store is, as one operator knows.
type Store struct {
	Lag      time.Duration
	Failures int
	Owned    bool
}

// ObjectLabels are what objects are counted by.
type ObjectLabels struct{ Provider, Kind, Reason string }

// PlanLabels are what waiting plans are counted by.
type PlanLabels struct{ Provider, Action string }

// Metrics is a prometheus.Collector.
type Metrics struct {
	operations *prometheus.CounterVec
	duration   *prometheus.HistogramVec
	drift      *prometheus.CounterVec
	census     func() Census
}

// New returns metrics that call census at each scrape.
func New(census func() Census) *Metrics {
	labels := []string{"provider", "operation", "result"}
	return &Metrics{
		census:     census,
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "lota_operations_total", Help: "Operations that have ended."}, labels),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lota_operation_duration_seconds", Help: "How long operations took.", Buckets: prometheus.ExponentialBuckets(0.004, 4, 11),
		}, labels),
		drift: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "lota_drift_total", Help: "Checks that found a resource changed from outside.",
		}, []string{"provider", "kind"}),
	}
}

// Drifted counts a check that found drift.
func (m *Metrics) Drifted(provider, kind string) { m.drift.WithLabelValues(provider, kind).Inc() }

// Forget drops the series of a provider that is gone.
func (m *Metrics) Forget(provider string) {
	for _, vector := range []*prometheus.MetricVec{m.operations.MetricVec, m.duration.MetricVec, m.drift.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"provider": provider})
	}
}

// Describe implements prometheus.Collector. Describing nothing leaves the collector unchecked.
func (m *Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.operations.Collect(out)
	m.duration.Collect(out)
	m.drift.Collect(out)
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	census := m.census()
	for labels, n := range census.Objects {
		gauge(objectsDesc, n, labels.Provider, labels.Kind, labels.Reason)
	}
	for labels, n := range census.Waiting {
		gauge(waitingDesc, n, labels.Provider, labels.Action)
	}
	for provider, reason := range census.Providers {
		gauge(providersDesc, 1, provider, reason)
	}
	for module, reason := range census.Modules {
		gauge(modulesDesc, 1, module, reason)
	}
	gauge(recordsDesc, census.RecordsWithoutObject)
	gauge(processesDesc, census.Processes)
	gauge(sandboxDesc, map[bool]int{true: 1}[census.Sandbox])
	if store := census.Store; store != nil {
		out <- prometheus.MustNewConstMetric(storeLagDesc, prometheus.GaugeValue, store.Lag.Seconds())
		out <- prometheus.MustNewConstMetric(storeErrorsDesc, prometheus.CounterValue, float64(store.Failures))
		gauge(storeOwnedDesc, map[bool]int{true: 1}[store.Owned])
	}
}
