package pipeline

import (
	"encoding/json"
	"net/http"
	"time"
)

// Health is the state of a pipeline at one moment.
type Health struct {
	// Ready is true while every connector is open and no dependency is down.
	Ready bool `json:"ready"`
	// Live is false when a restart might help: the pipeline has ended, or a
	// partition has waited for one message for longer than Config.StallTimeout.
	// An idle source is live, and so is a pipeline that waits out an outage.
	Live bool `json:"live"`
	// Paused is true between Pause and Resume.
	Paused bool `json:"paused"`
	// Reason says why the pipeline is not live, or else why it is not ready.
	Reason string `json:"reason,omitempty"`
	// Oldest is the unsettled message that has been waited for the longest, or nil.
	Oldest *Unsettled `json:"oldest,omitempty"`
}

// Unsettled describes a message that is in flight.
type Unsettled struct {
	// Origin says where it came from.
	Origin string `json:"origin"`
	// Age is the time since it entered the pipeline.
	Age time.Duration `json:"ageNanos"`
	// Stage is the name of the stage that holds it, or what descends from it.
	Stage string `json:"stage"`
	// State says how, such as "in the handler".
	State string `json:"state"`
}

// Health examines the pipeline. It takes time in proportion to what is in flight.
func (p *Pipeline) Health() Health {
	h := p.run.Health()
	health := Health{Ready: h.NotReady == nil, Live: h.NotLive == nil, Paused: h.Paused}
	if h.NotLive != nil {
		health.Reason = h.NotLive.Error()
	} else if h.NotReady != nil {
		health.Reason = h.NotReady.Error()
	}
	if o := h.Oldest; o != nil {
		health.Oldest = &Unsettled{o.Origin, o.Age, o.Stage, string(o.Holding)}
	}
	return health
}

// Readiness returns a probe that answers with the [Health] as JSON, and with status
// 200 if it is ready, or else 503. Pass it the Health method of a pipeline, a bus or a projection.
func Readiness(health func() Health) http.Handler {
	return probe(health, func(h Health) bool { return h.Ready })
}

// Liveness is like [Readiness], for whether it is live.
func Liveness(health func() Health) http.Handler {
	return probe(health, func(h Health) bool { return h.Live })
}

func probe(health func() Health, ok func(Health) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		h := health()
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		if !ok(h) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(h) // it fails only if the client has gone
	})
}
