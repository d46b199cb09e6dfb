// Package server puts the platform's roles together. It is the work behind "braid serve".
package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/detect"
	"github.com/braid-go/braid/internal/platform/web"
)

// The roles that an instance can have.
const (
	Ingest  = "ingest"
	Admin   = "admin"
	Runner  = "runner"
	Archive = "archive"
	Detect  = "detect"
)

// Roles lists them all.
var Roles = []string{Ingest, Admin, Runner, Archive, Detect}

// Config configures an instance.
type Config struct {
	// Listen is the address of REST and gRPC.
	Listen string
	Guard  web.Guard
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Roles are all by default.
	Roles []string

	// Data is the directory of the embedded broker and database.
	Data string
	// Kafka has no Brokers if the broker is embedded, and listens on KafkaListen.
	Kafka       broker.Config
	KafkaListen string
	// Database is a PostgreSQL URL, or empty for the embedded database.
	Database string
	// Retention is how long the archive keeps an event. Zero keeps all.
	Retention time.Duration
	// ArchiveTopics are those that the archive reads beside the raw topic and the pipelines'.
	ArchiveTopics []string
	// Demo adds sample pipelines and traffic.
	Demo bool
	// Detect is the settings of the detectors.
	Detect detect.Config
	Models Models

	Version string
	Logger  *slog.Logger
}

func (c Config) has(role string) bool { return len(c.Roles) == 0 || slices.Contains(c.Roles, role) }

func (c Config) embedsBroker() bool { return len(c.Kafka.Brokers) == 0 }

// needsDatabase is false for an instance that only ingests.
func (c Config) needsDatabase() bool {
	return slices.ContainsFunc(Roles, func(role string) bool { return role != Ingest && c.has(role) })
}

func (c Config) check() error {
	if err := c.Models.check(); err != nil {
		return err
	}
	for _, role := range c.Roles {
		if !slices.Contains(Roles, role) {
			return fmt.Errorf("there is no role %q: choose from %s", role, strings.Join(Roles, ", "))
		}
	}
	for _, topic := range c.ArchiveTopics {
		if err := broker.CheckTopic(topic); err != nil {
			return fmt.Errorf("--archive.topics: %w", err)
		}
	}
	host, _, err := net.SplitHostPort(c.KafkaListen)
	switch {
	case c.Demo && (!c.embedsBroker() || c.Database != ""):
		return errors.New("--demo cannot be used with --brokers or --database: its samples would mix with real data")
	case c.Demo && slices.ContainsFunc(Roles, func(role string) bool { return !c.has(role) }):
		return errors.New("--demo needs every role: leave out --roles")
	case c.embedsBroker() && (err != nil || !web.IsLoopback(host)):
		return errors.New("--kafka-listen takes a loopback address, as 127.0.0.1:9092: the embedded broker asks for no login")
	case c.embedsBroker() && c.Database != "":
		return errors.New("--database needs --brokers: instances that share a database must share their topics too")
	case c.Retention < 0 || c.Kafka.Partitions < 0:
		return errors.New("--retention and --partitions must not be negative")
	}
	return c.Guard.Check(c.Listen)
}
