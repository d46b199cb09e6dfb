package runner

import (
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// build declares the topology of a version. It does no I/O.
func build(cluster *broker.Cluster, d catalog.Deployment) (*topology.Topology, error) {
	records, mapped := topology.NewChannel[[]byte]("records"), topology.NewChannel[[]byte]("mapped")
	mapStage, err := mapping.Stage("map", records, mapped, d.Definition)
	if err != nil {
		return nil, err
	}
	handling := d.ErrorHandling
	outputs := newStampingSink(retryingSink{cluster.Sink(d.DestinationTopic)}, d.Version, envelope.ReplayTopic(d.Name))
	letters := newStampingSink(stubbingSink{cluster.Sink(handling.DeadLetterTopic)}, d.Version, "")
	letters.stamps = append(letters.stamps, message.Header{Key: envelope.HeaderIncarnation, Value: []byte(d.Incarnation)})
	retry := topology.Backoff{
		Attempts: *handling.Retries + 1,
		Initial:  max(time.Duration(*handling.BackoffMs)*time.Millisecond, time.Nanosecond), // Zero would mean the default.
	}
	return topology.New(
		topology.Read("read", cluster.Source(d.Group, d.Sources()...), codec.Bytes(), records),
		mapStage.DeadLetter(letters),
		topology.Write("write", mapped, codec.Bytes(), outputs).Retry(retry).DeadLetter(letters),
	)
}
