package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	stageLabels = []string{"role", "pipeline", "stage"}

	messagesDesc = prometheus.NewDesc("braid_messages_total", "Messages that a stage has ended, by outcome.", append(stageLabels, "outcome"), nil)
	inFlightDesc = prometheus.NewDesc("braid_messages_in_flight", "Messages of a source that are not yet finished.", stageLabels, nil)
	lagDesc      = prometheus.NewDesc("braid_lag_records", "Records of this instance's partitions that are not yet finished.", stageLabels, nil)
	readyDesc    = prometheus.NewDesc("braid_pipeline_ready", "1 if a pipeline is ready.", stageLabels[:2], nil)
	oldestDesc   = prometheus.NewDesc("braid_oldest_unsettled_seconds", "The age of a pipeline's oldest unsettled message.", stageLabels[:2], nil)
)

func (s *Server) registerMetrics() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), prometheus.CollectorFunc(s.collect))
	s.api.Mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
}

// collect reads the engine's own counters, so metrics cost a message nothing.
func (s *Server) collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for role, service := range s.services {
		for name, p := range service.Pipelines() {
			health, ready, oldest := p.Health(), 0.0, 0.0
			if health.Ready {
				ready = 1
			}
			if health.Oldest != nil {
				oldest = health.Oldest.Age.Seconds()
			}
			gauge(readyDesc, ready, role, name)
			gauge(oldestDesc, oldest, role, name)
			for _, st := range p.Stats() {
				for outcome, count := range map[string]int64{
					"succeeded": st.Succeeded, "filtered": st.Filtered, "retried": st.Retried, "skipped": st.Skipped,
					"dead_lettered": st.DeadLettered, "failed": st.Failed, "abandoned": st.Abandoned,
				} {
					to <- prometheus.MustNewConstMetric(messagesDesc, prometheus.CounterValue, float64(count), role, name, st.Name, outcome)
				}
				if st.Kind == "source" || st.Kind == "inlet" {
					gauge(inFlightDesc, float64(st.InFlight), role, name, st.Name)
					gauge(lagDesc, float64(st.Lag), role, name, st.Name)
				}
			}
		}
	}
}
