// Package ingest takes events over REST and gRPC, and answers when the broker has them.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Service writes events to the raw topic.
type Service struct {
	cluster  *broker.Cluster
	inlet    topology.Inlet[[]byte]
	topology *topology.Topology
	log      *slog.Logger
	patience time.Duration
	running  atomic.Pointer[pipeline.Pipeline]
}

// New returns a service. It does no I/O.
func New(cluster *broker.Cluster, log *slog.Logger) (*Service, error) {
	events := topology.NewChannel[[]byte]("events")
	s := &Service{cluster: cluster, inlet: topology.NewInlet("accept", events), log: log, patience: broker.ConfirmTimeout}
	var err error
	s.topology, err = topology.New(s.inlet, topology.Write("write", events, codec.Bytes(), creating{cluster.Sink(envelope.RawTopic), cluster}))
	return s, err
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

// Run takes events until ctx is done.
func (s *Service) Run(ctx context.Context) error {
	p := pipeline.Start(ctx, s.topology, pipeline.Config{Logger: s.log, DrainTimeout: s.patience})
	s.running.Store(p)
	return p.Wait()
}

// Health says whether events can be taken.
func (s *Service) Health() pipeline.Health {
	if p := s.running.Load(); p != nil {
		return p.Health()
	}
	return pipeline.Health{Live: true, Reason: "starting"}
}

// Pipelines returns the one pipeline, once it runs.
func (s *Service) Pipelines() map[string]*pipeline.Pipeline {
	if p := s.running.Load(); p != nil {
		return map[string]*pipeline.Pipeline{"ingest": p}
	}
	return nil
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
