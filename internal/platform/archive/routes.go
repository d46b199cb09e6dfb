package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/braid-go/braid/internal/platform/envelope"
)

// Group is the consumer group of all instances.
const Group = "braid-archive"

// routes is what the deployed pipelines say about topics.
type routes struct {
	// topics are those to read, in order.
	topics []string
	// bare is true for a source on which no pipeline expects or writes envelopes.
	bare map[string]bool
	// inputs is true where a pipeline reads.
	inputs map[route]bool
	// outputs is true where a pipeline writes outputs and no dead letters.
	outputs map[route]bool
}

type route struct{ pipeline, topic string }

func (a *Archive) routes(ctx context.Context) (*routes, error) {
	versions, err := a.versions(ctx)
	return newRoutes(versions, a.further), err
}

func newRoutes(versions []Version, further []string) *routes {
	r := &routes{bare: map[string]bool{envelope.RawTopic: false}, inputs: map[route]bool{}, outputs: map[route]bool{}}
	for _, v := range versions {
		if v.Draft {
			continue
		}
		bare := v.Envelope != nil && !*v.Envelope
		agree(r.bare, v.SourceTopic, bare)
		if !bare {
			r.bare[v.DestinationTopic] = false
		}
		r.inputs[route{v.Name, v.SourceTopic}], r.inputs[route{v.Name, envelope.ReplayTopic(v.Name)}] = true, true
		agree(r.outputs, route{v.Name, v.DestinationTopic}, true)
		if v.ErrorHandling != nil {
			agree(r.outputs, route{v.Name, v.ErrorHandling.DeadLetterTopic}, false)
		}
	}
	r.topics = slices.AppendSeq(slices.Clone(further), maps.Keys(r.bare))
	for to := range r.outputs {
		r.topics = append(r.topics, to.topic)
	}
	slices.Sort(r.topics)
	r.topics = slices.Compact(r.topics)
	return r
}

// agree keeps an entry true for as long as every vote on it is.
func agree[K comparable](votes map[K]bool, key K, vote bool) {
	before, voted := votes[key]
	votes[key] = vote && (before || !voted)
}

// Lag returns how many records the archive has yet to store.
func (a *Archive) Lag(ctx context.Context) (int64, error) {
	r, err := a.routes(ctx)
	if err != nil {
		return 0, err
	}
	return a.cluster.Lag(ctx, Group, r.topics...)
}
