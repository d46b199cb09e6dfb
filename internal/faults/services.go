package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/braid-go/braid/internal/faults/client"
)

// servicesScript is relative to the root of the repository.
const servicesScript = "scripts/services"

// portSettings are the script's variables for each port that a broker listens on.
var portSettings = []string{
	"BRAID_KAFKA_PORT", "BRAID_KAFKA_CONTROLLER_PORT",
	"BRAID_RABBITMQ_PORT", "BRAID_RABBITMQ_DIST_PORT", "BRAID_RABBITMQ_EPMD_PORT",
	"BRAID_POSTGRES_PORT",
}

// services is the brokers of one run, with ports and a directory of their own.
type services struct {
	names []string
	dir   string
	env   []string

	kafka    string   // its address, once it is up
	rabbitMQ *url.URL // likewise
	postgres *url.URL // likewise
}

func newServices(dir string, names []string) (*services, error) {
	s := &services{names: names, dir: dir, env: append(os.Environ(), "BRAID_SERVICES_DIR="+dir)}
	for _, setting := range portSettings {
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		s.env = append(s.env, fmt.Sprintf("%s=%d", setting, port))
	}
	return s, nil
}

// up starts the brokers and learns their addresses.
func (s *services) up(ctx context.Context) error {
	if _, err := s.command(ctx, "up", s.names...); err != nil {
		return err
	}
	exports, err := s.command(ctx, "env", s.names...)
	if err != nil {
		return err
	}
	for word := range strings.FieldsSeq(exports) {
		name, value, _ := strings.Cut(word, "=")
		switch value = strings.Trim(value, `'"`); name {
		case "BRAID_KAFKA_BROKERS":
			s.kafka = value
		case "BRAID_RABBITMQ_URL":
			s.rabbitMQ, err = url.Parse(value)
		case "BRAID_POSTGRES_URL":
			s.postgres, err = url.Parse(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// down stops the brokers and removes their data, but for their logs. It takes no
// context, since it must also work when the run has been cancelled.
func (s *services) down() error {
	for _, name := range s.names {
		for _, log := range []string{"log", "log.previous"} {
			// A broker that never started or restarted lacks them.
			_ = os.Link(filepath.Join(s.dir, name, log), filepath.Join(s.dir, name+"."+log))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := s.command(ctx, "down", s.names...)
	return err
}

// connect returns a client of the named broker, on which it has prepared a run.
func (s *services) connect(ctx context.Context, name string) (c client.Client, err error) {
	switch name {
	case rabbitMQ:
		c = client.RabbitMQ(s.rabbitMQ.String())
	case postgres:
		c, err = client.Outbox(s.postgres.String(), s.kafka)
	default:
		c, err = client.Kafka(s.kafka)
	}
	if err != nil {
		return nil, err
	}
	if err := c.Prepare(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (s *services) command(ctx context.Context, verb string, names ...string) (string, error) {
	cmd := exec.CommandContext(ctx, servicesScript, append([]string{verb}, names...)...)
	cmd.Env = s.env
	// In a group of its own, the script is safe from Ctrl-C and ends with its children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", servicesScript, verb, err, output)
	}
	return string(output), nil
}

// These ports lie below those that the system gives to outgoing connections, one
// of which could otherwise take a broker's port while it restarts.
const firstPort, portCount = 10_000, 9_000

var (
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// freePort returns a port that is not in use, and that it has not returned before.
func freePort() (int64, error) {
	for tried := portsTried.Add(1); tried <= portCount; tried = portsTried.Add(1) {
		port := firstPort + (portOffset+tried)%portCount
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no port is free for a broker")
}
