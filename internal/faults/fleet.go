package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/braid-go/braid/internal/faults/proxy"
	"github.com/braid-go/braid/internal/faults/worker"
)

// workerVariable holds a worker's configuration, and makes the program a worker.
const workerVariable = "BRAID_FAULTS_WORKER"

// stopTimeout is longer than a pipeline's drain and close together.
const stopTimeout = 35 * time.Second

// runWorker is the whole of a worker process.
func runWorker(ctx context.Context, encoded string) error {
	var config worker.Config
	if err := json.Unmarshal([]byte(encoded), &config); err != nil {
		return fmt.Errorf("%s: %w", workerVariable, err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends when the suite does, in whatever way.
		os.Exit(1)
	}()
	return worker.Run(ctx, config)
}

// fleet is the worker processes of one run. One goroutine uses it.
type fleet struct {
	route    worker.Route
	services *services
	dir      string      // for the logs
	fail     func(error) // is told of a worker that ends unasked

	members []*member
	started int
}

// member is a worker process, with a proxy to each broker.
type member struct {
	id      int
	role    worker.Role
	cmd     *exec.Cmd
	proxies []*proxy.Proxy // Kafka's is the first
	ending  atomic.Bool
	ended   chan struct{}
}

// add starts a worker.
func (f *fleet) add(role worker.Role) (err error) {
	f.started++
	m := &member{id: f.started, role: role, ended: make(chan struct{})}
	defer func() {
		if err != nil {
			m.disconnect()
		}
	}()
	config := worker.Config{ID: m.id, Route: f.route, Role: role}
	if f.services.kafka != "" {
		if config.Kafka, err = m.connect(f.services.kafka); err != nil {
			return err
		}
	}
	if config.RabbitMQ, err = m.connectURL(f.services.rabbitMQ); err != nil {
		return err
	}
	if config.Postgres, err = m.connectURL(f.services.postgres); err != nil {
		return err
	}
	log := filepath.Join(f.dir, fmt.Sprintf("%s-%d.log", role, m.id))
	if err := m.start(config, log); err != nil {
		return err
	}
	f.members = append(f.members, m)
	go func() {
		defer close(m.ended)
		_ = m.cmd.Wait() // ProcessState has the outcome.
		if !m.ending.Load() {
			f.fail(fmt.Errorf("%s ended unasked (%s): see %s", m, m.cmd.ProcessState, log))
		}
	}()
	return nil
}

// remove ends a worker with a signal and waits for it. The worker may report an
// error, as when its last commit fails, but it may not crash or hang.
func (f *fleet) remove(ctx context.Context, m *member, signal syscall.Signal) (err error) {
	m.ending.Store(true)
	m.signal(signal)
	select {
	case <-m.ended:
		if m.cmd.ProcessState.ExitCode() > 1 {
			err = fmt.Errorf("%s crashed as it stopped (%s)", m, m.cmd.ProcessState)
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(stopTimeout):
		err = fmt.Errorf("%s did not stop in %s", m, stopTimeout)
	}
	m.signal(syscall.SIGKILL)
	<-m.ended
	m.disconnect()
	f.members = slices.DeleteFunc(f.members, func(other *member) bool { return other == m })
	return err
}

// removeAll ends every worker with a signal.
func (f *fleet) removeAll(ctx context.Context, signal syscall.Signal) (err error) {
	for len(f.members) > 0 {
		err = errors.Join(err, f.remove(ctx, f.members[0], signal))
	}
	return err
}

func (m *member) String() string { return fmt.Sprintf("%s %d", m.role, m.id) }

func (m *member) start(config worker.Config, logPath string) error {
	encoded, err := json.Marshal(config)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	m.cmd = exec.Command(program)
	m.cmd.Env = append(os.Environ(), workerVariable+"="+string(encoded))
	m.cmd.Stdout, m.cmd.Stderr = log, log
	m.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the suite.
	if _, err := m.cmd.StdinPipe(); err != nil {
		return err
	}
	return m.cmd.Start()
}

func (m *member) signal(signal syscall.Signal) {
	_ = m.cmd.Process.Signal(signal) // It fails only if the worker has ended.
}

// connect returns the address at which the worker reaches target.
func (m *member) connect(target string) (string, error) {
	p, err := proxy.Start(target)
	if err != nil {
		return "", err
	}
	m.proxies = append(m.proxies, p)
	return p.Addr(), nil
}

// connectURL is like connect for a URL, and returns nothing for nil.
func (m *member) connectURL(target *url.URL) (_ string, err error) {
	if target == nil {
		return "", nil
	}
	proxied := *target
	proxied.Host, err = m.connect(target.Host)
	return proxied.String(), err
}

func (m *member) setNetwork(state proxy.State) {
	for _, p := range m.proxies {
		p.Set(state)
	}
}

func (m *member) disconnect() {
	for _, p := range m.proxies {
		p.Close()
	}
}
