// Package ingest takes events over REST and gRPC, and answers when the broker has them.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/solo"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Service writes events to the raw topic.
type Service struct {
	*solo.Service
	cluster  *broker.Cluster
	inlet    topology.Inlet[[]byte]
	patience time.Duration
}

// New returns a service. It does no I/O.
func New(cluster *broker.Cluster, log *slog.Logger) (*Service, error) {
	return newService(cluster, log, broker.ConfirmTimeout)
}

func newService(cluster *broker.Cluster, log *slog.Logger, patience time.Duration) (*Service, error) {
	events := topology.NewChannel[[]byte]("events")
	inlet := topology.NewInlet("accept", events)
	t, err := topology.New(inlet, topology.Write("write", events, codec.Bytes(), creating{cluster.Sink(envelope.RawTopic), cluster}))
	if err != nil {
		return nil, err
	}
	return &Service{solo.New("ingest", t, pipeline.Config{Logger: log, DrainTimeout: patience}), cluster, inlet, patience}, nil
}

// Register adds the REST operations and the gRPC service.
func (s *Service) Register(api *web.API) {
	s.registerREST(api)
	s.registerGRPC(api)
}

// creating is a sink that creates its topic.
type creating struct {
	connector.Sink
	cluster *broker.Cluster
}

func (c creating) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	if err := c.cluster.Ensure(ctx, c.Info().Topic); err != nil {
		return nil, err
	}
	return c.Sink.Open(ctx, host)
}

// publish returns when the broker has confirmed every event.
func (s *Service) publish(ctx context.Context, events ...accepted) error {
	if err := s.cluster.Trouble(); err != nil {
		return err
	}
	messages := make([]message.Message[[]byte], len(events))
	for i, e := range events {
		messages[i] = message.New(e.record).WithKey([]byte(e.ID))
	}
	if err := broker.Publish(ctx, s.inlet, s.patience, messages); err != nil {
		return errors.Join(err, s.cluster.Trouble())
	}
	return nil
}
