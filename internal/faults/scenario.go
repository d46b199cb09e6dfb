package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/faults/check"
	"github.com/braid-go/braid/internal/faults/worker"
)

// The brokers and the database, as scripts/services names them.
const (
	kafka    = "kafka"
	rabbitMQ = "rabbitmq"
	postgres = "postgres"
)

// size is how much a run does.
type size struct{ messages, faults int }

// scenario is a route and what it promises.
type scenario struct {
	route worker.Route
	// brokers are those that the route needs. The first has the input, and its client reads the output.
	brokers     []string
	full, short size

	ordered bool // each key's first occurrences are in order
	unique  bool // there is no duplicate
	broken  bool // the route loses messages when a worker is killed, and the checker must say so
}

var scenarios = []scenario{
	{route: worker.Kafka, brokers: []string{kafka}, full: size{1_000_000, 100}, short: size{50_000, 10}, ordered: true},
	{route: worker.ExactlyOnce, brokers: []string{kafka}, full: size{1_000_000, 100}, short: size{50_000, 10}, ordered: true, unique: true},
	{route: worker.RabbitMQ, brokers: []string{rabbitMQ}, full: size{100_000, 30}, short: size{10_000, 10}},
	{route: worker.Bridge, brokers: []string{kafka, rabbitMQ}, full: size{100_000, 30}, short: size{10_000, 10}},
	{route: worker.Outbox, brokers: []string{postgres, kafka}, full: size{100_000, 100}, short: size{5_000, 10}, ordered: true},
	{route: worker.CommitEarly, brokers: []string{kafka}, full: size{200_000, 10}, short: size{200_000, 10}, broken: true},
}

// shape is what differs between the routes that fork messages and the outbox.
type shape struct {
	roles    []worker.Role
	branches int
	// deck is the faults that leave the brokers running. It is dealt whole before it
	// is shuffled again, so that a short run has every kind.
	deck []kind
	// lossTimeout is how long the output stands still with no input left before what
	// is missing counts as lost.
	lossTimeout time.Duration
}

func (s scenario) shape() shape {
	if s.route == worker.Outbox {
		return shape{
			roles: []worker.Role{worker.Publisher, worker.Relay, worker.Consumer}, branches: 1,
			deck:        []kind{killWorker, killWorker, killWorker, restartWorker, freezeWorker, cut, stall, loseReplies},
			lossTimeout: time.Minute, // The suite cannot see what the outbox still holds.
		}
	}
	return shape{
		roles: []worker.Role{worker.Whole}, branches: check.Branches,
		deck:        []kind{killWorker, restartWorker, freezeWorker, join, leave, cut, stall, loseReplies},
		lossTimeout: 20 * time.Second,
	}
}

// judge returns the promises that a result breaks.
func (s scenario) judge(r check.Result) error {
	var faults []error
	forbid := func(applies bool, count int, what string) {
		if applies && count > 0 {
			faults = append(faults, fmt.Errorf("%d outputs were %s", count, what))
		}
	}
	forbid(!s.broken, r.Lost, "lost")
	forbid(s.ordered, r.Reordered, "reordered")
	forbid(s.unique, r.Duplicated, "duplicated")
	forbid(true, r.Foreign, "not made from an input")
	forbid(true, r.RolledBack, "of events that were rolled back")
	if s.broken && r.Lost == 0 {
		faults = append(faults, errors.New("the checker found no loss behind a source that commits early"))
	}
	return errors.Join(faults...)
}
