package main

import (
	"errors"
	"fmt"

	"github.com/braid-go/braid/internal/faults/check"
	"github.com/braid-go/braid/internal/faults/worker"
)

// The brokers, as scripts/services names them.
const (
	kafka    = "kafka"
	rabbitMQ = "rabbitmq"
)

// size is how much a run does.
type size struct{ messages, faults int }

// scenario is a route and what it promises.
type scenario struct {
	route worker.Route
	// brokers are those that the route needs. The first has the input and the output.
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
	{route: worker.CommitEarly, brokers: []string{kafka}, full: size{200_000, 10}, short: size{200_000, 10}, broken: true},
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
	if s.broken && r.Lost == 0 {
		faults = append(faults, errors.New("the checker found no loss behind a source that commits early"))
	}
	return errors.Join(faults...)
}
