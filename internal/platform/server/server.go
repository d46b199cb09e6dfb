package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/pipeline"
)

const (
	// shutdownTimeout is how long a stop waits for the requests in progress.
	shutdownTimeout = 15 * time.Second
	maxConnections  = 2048
)

// Server is an instance of the platform.
type Server struct {
	// URL is where it listens, and Brokers where its Kafka cluster does.
	URL     string
	Brokers []string

	config   Config
	listener net.Listener
	cluster  *broker.Cluster
	embedded *broker.Embedded // nil with --brokers
	db       *database.DB     // nil if no role needs it
	api      *web.API
	services map[string]service // by role
	reports  []func(context.Context, *Status) error
	closers  []func() error
}

// service is the work of a role beside its requests.
type service interface {
	// Run works until ctx is done, and then drains. It waits out outages.
	Run(ctx context.Context) error
	// Health says whether the role can work.
	Health() pipeline.Health
	// Pipelines returns those that are running, by name.
	Pipelines() map[string]*pipeline.Pipeline
}

// Open takes the addresses and the data directory, and prepares the database. Call
// [Server.Run] next, which releases them.
func Open(ctx context.Context, config Config) (_ *Server, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config, api: web.NewAPI(config.Version, config.Logger), services: map[string]service{}}
	for _, step := range []func(context.Context) error{s.listen, s.openData, s.openBroker, s.openDatabase, s.openRoles} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	s.registerStatus()
	s.registerMetrics()
	return s, nil
}

func (s *Server) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *Server) onClose(f func()) {
	s.closers = append(s.closers, func() error {
		f()
		return nil
	})
}

func (s *Server) listen(ctx context.Context) (err error) {
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen); err != nil {
		return fmt.Errorf("%w (--listen chooses the address)", err)
	}
	s.onClose(func() { _ = s.listener.Close() }) // The HTTP server closes it, if it has run.
	if s.URL = "http://" + s.listener.Addr().String(); s.config.TLS != nil {
		s.URL = "https://" + s.listener.Addr().String()
	}
	return nil
}

func (s *Server) openBroker(context.Context) (err error) {
	kafka := s.config.Kafka
	if s.config.embedsBroker() {
		s.embedded, err = broker.Embed(filepath.Join(s.config.Data, "broker"), s.config.KafkaListen, s.config.Logger)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, s.embedded.Close)
		kafka = s.embedded.Config()
		kafka.Partitions = cmp.Or(s.config.Kafka.Partitions, kafka.Partitions)
	}
	kafka.Partitions = cmp.Or(kafka.Partitions, 6)
	if s.cluster, err = broker.Connect(kafka); err == nil {
		s.Brokers = kafka.Brokers
		s.onClose(s.cluster.Close)
	}
	return err
}

func (s *Server) openDatabase(ctx context.Context) (err error) {
	switch {
	case !s.config.needsDatabase():
		return nil
	case s.config.Database != "":
		s.db, err = database.Postgres(ctx, s.config.Database)
	default:
		s.db, err = database.SQLite(filepath.Join(s.config.Data, "braid.db"))
	}
	if err == nil {
		s.closers = append(s.closers, s.db.Close)
	}
	return err
}

// Run serves until ctx is done or a role fails. It then answers the requests in progress,
// lets the roles drain, and closes everything.
func (s *Server) Run(ctx context.Context) error {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // for gRPC
	front := &http.Server{
		Handler: s.config.Guard.Protect(web.Meter(s.api.Mux)), TLSConfig: s.config.TLS, Protocols: protocols,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
	web.LimitConnections(front, maxConnections)
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	group, ctx := errgroup.WithContext(ctx)
	for role, service := range s.services {
		group.Go(func() error {
			if err := service.Run(work); err != nil {
				return fmt.Errorf("%s: %w", role, err)
			}
			return nil
		})
	}
	group.Go(func() (err error) {
		if s.config.TLS != nil {
			err = front.ServeTLS(s.listener, "", "")
		} else {
			err = front.Serve(s.listener)
		}
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	})
	<-ctx.Done()
	patience, cancel := context.WithTimeout(work, shutdownTimeout)
	defer cancel()
	if front.Shutdown(patience) != nil {
		_ = front.Close() // Those who are cut off have had no answer, and so no promise.
	}
	stopWork()
	return errors.Join(group.Wait(), s.close())
}
