// Compare runs Braid and its peers in turn, several times over, and prints the
// medians, their spread and the ratios. Run it from the repository's root:
//
//	go run ./bench/compare [--only NAME] [--check] [--rounds N] [--chart FILE]
//
// Workloads on Apache Kafka and RabbitMQ need their addresses in the environment,
// as scripts/services prints them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
)

func main() {
	var o options
	flag.StringVar(&o.only, "only", "*", "the workloads to run: names or patterns such as kafka-*, separated by commas")
	flag.BoolVar(&o.check, "check", false, "fail if a target is missed, or a workload cannot run")
	flag.IntVar(&o.rounds, "rounds", 5, "how often to take each figure")
	flag.StringVar(&o.chart, "chart", "", "write a chart of the ratios to this SVG `file`")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if errors.Is(err, errMissed) {
		os.Exit(1) // the report's last line says which
	} else if err != nil {
		log.Fatal(err)
	}
}

type options struct {
	only, chart string
	check       bool
	rounds      int
}

var errMissed = errors.New("a target is missed")

// choose returns the workloads that are asked for and can run.
func choose(o options) (chosen []workload, err error) {
	var names []string
	for _, w := range workloads() {
		names = append(names, w.name)
		switch needs := w.braid.needs; {
		case !slices.ContainsFunc(strings.Split(o.only, ","), func(pattern string) bool {
			matches, _ := path.Match(pattern, w.name) // a bad pattern matches nothing
			return matches
		}):
		case needs == "" || os.Getenv(needs) != "":
			chosen = append(chosen, w)
		case o.check:
			return nil, fmt.Errorf("%s needs %s: see scripts/services", w.name, needs)
		default:
			log.Printf("skipping %s, which needs %s", w.name, needs)
		}
	}
	if len(chosen) == 0 || o.rounds < 1 {
		return nil, fmt.Errorf("there is nothing to run: the workloads are %s", strings.Join(names, ", "))
	}
	return chosen, nil
}

func run(ctx context.Context, o options) error {
	chosen, err := choose(o)
	if err != nil {
		return err
	}
	tmp, err := os.MkdirTemp("", "braid-compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)

	r, samples := &runner{tmp, map[string]string{}}, map[measurement]sample{}
	var all []measurement
	for _, w := range chosen {
		all = append(all, w.braid)
		for _, c := range w.against {
			all = append(all, c.settings...)
		}
	}
	for _, m := range all {
		if err := r.build(ctx, m.dir); err != nil {
			return err
		}
	}
	for round := range o.rounds {
		log.Printf("round %d of %d", round+1, o.rounds)
		for _, m := range all {
			if len(samples[m]) > round { // it serves several workloads
				continue
			}
			value, err := r.measure(ctx, m)
			if err != nil {
				return err
			}
			samples[m] = append(samples[m], value)
		}
	}

	rows := rowsOf(chosen, samples)
	missed := report(os.Stdout, rows)
	if o.chart != "" {
		if err := os.WriteFile(o.chart, []byte(chart(rows)), 0o644); err != nil {
			return err
		}
	}
	if o.check && missed > 0 {
		return errMissed
	}
	return nil
}
