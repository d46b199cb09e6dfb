package runner

import (
	"time"

	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/live"
	"github.com/braid-go/braid/topology"
)

// usualSwitch is how long a change of version may take before it counts as a trouble.
const usualSwitch = 10 * time.Second

// status is how far a worker has come.
type status struct {
	// generation is the last that it has carried out, or failed to because of failure.
	generation int64
	failure    string
	// fault is why the last start failed or the pipeline ended, also in an outage, until it works again.
	fault string
	// switching is when the change that is under way began.
	switching time.Time

	version  int
	topology *topology.Topology
	running  *pipeline.Pipeline // nil while paused, and between versions
	paused   bool
}

func (s status) health() pipeline.Health {
	switch {
	case s.running != nil && !isClosed(s.running.Done()):
		return s.running.Health()
	case s.fault != "":
		return pipeline.Health{Reason: s.fault}
	case s.paused:
		return pipeline.Health{Live: true, Paused: true, Reason: "paused"}
	}
	return pipeline.Health{Live: true, Reason: "starting"}
}

func (s status) trouble() string {
	switch h := s.health(); {
	case h.Paused || h.Ready && h.Live:
		return ""
	case s.fault != "":
		return s.fault
	case time.Since(s.switching) < usualSwitch:
		return ""
	default:
		return h.Reason
	}
}

func (s status) view() catalog.RunnerView {
	v := catalog.RunnerView{Version: s.version, Snapshot: live.Take(s.topology, s.running)}
	if s.running == nil || !v.Health.Live {
		v.Health = s.health() // The worker knows why.
	}
	return v
}
