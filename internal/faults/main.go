// Command faults runs Braid workers between real brokers, breaks the workers, the
// brokers and the network, and counts what was lost, duplicated or reordered.
//
//	go run ./internal/faults [flags] [scenario...]
//
// It runs from the root of the repository. See docs/faults.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// minShare is the fewest messages for each fault with which a run can be paced.
const minShare = 100

// options is the command line.
type options struct {
	seed    uint64
	limit   time.Duration
	verbose bool
	keep    bool
	runs    []*run
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed standard output must not end the suite before it has stopped its brokers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := dispatch(ctx)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context) error {
	if config := os.Getenv(workerVariable); config != "" {
		return runWorker(ctx, config)
	}
	o, err := parse(os.Args[1:])
	if err != nil {
		return err
	}
	if _, err := os.Stat(servicesScript); err != nil {
		return fmt.Errorf("run this from the root of the repository: %w", err)
	}
	return o.playAll(ctx)
}

func parse(args []string) (options, error) {
	var (
		o      options
		wanted size
		names  []string
	)
	for _, s := range scenarios {
		names = append(names, string(s.route))
	}
	known := strings.Join(names, ", ")

	flags := pflag.NewFlagSet("faults", pflag.ContinueOnError)
	flags.Uint64Var(&o.seed, "seed", 1, "chooses the faults, their order and their lengths")
	flags.IntVar(&wanted.messages, "messages", 0, "how many messages to send (default: the scenario's)")
	flags.IntVar(&wanted.faults, "faults", 0, "how many faults to inject (default: the scenario's)")
	short := flags.Bool("short", false, "run ten faults and fewer messages")
	flags.DurationVar(&o.limit, "limit", 0, "stop and fail after this long (default 15m, or 5m with --short)")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "print each fault")
	flags.BoolVar(&o.keep, "keep", false, "keep the logs of a run that passes")
	flags.Usage = func() {
		fmt.Printf("Usage: go run ./internal/faults [flags] [scenario...]\n\nScenarios, all by default: %s\n\n%s", known, flags.FlagUsages())
	}
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	chosen := names
	if flags.NArg() > 0 {
		chosen = flags.Args()
	}
	for _, name := range chosen {
		i := slices.Index(names, name)
		if i < 0 {
			return o, fmt.Errorf("there is no scenario %q: choose from %s", name, known)
		}
		usual, limit := scenarios[i].full, 15*time.Minute
		if *short {
			usual, limit = scenarios[i].short, 5*time.Minute
		}
		o.limit = cmp.Or(o.limit, limit)
		z := size{cmp.Or(wanted.messages, usual.messages), cmp.Or(wanted.faults, usual.faults)}
		if z.faults < 1 || z.messages/z.faults < minShare {
			return o, fmt.Errorf("%s needs at least one fault, and %d messages for each: change --faults or --messages", name, minShare)
		}
		o.runs = append(o.runs, &run{scenario: scenarios[i], size: z, seed: o.seed})
	}
	return o, nil
}

// playAll plays the scenarios side by side, since they mostly wait.
func (o options) playAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the time limit of %s has passed", o.limit))
	defer cancel()
	errs := make([]error, len(o.runs))
	var running sync.WaitGroup
	for i, r := range o.runs {
		running.Go(func() {
			if err := o.playOne(ctx, r); err != nil {
				errs[i] = fmt.Errorf("%s: %w", r.route, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// playOne plays a scenario in a directory of its own, and prints the verdict.
func (o options) playOne(ctx context.Context, r *run) (err error) {
	if r.dir, err = os.MkdirTemp("", "braid-faults-"); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(r.dir, "faults.log"))
	if err != nil {
		return err
	}
	defer file.Close()
	r.log = log.New(file, string(r.route)+": ", log.Ltime|log.Lmicroseconds|log.Lmsgprefix)
	if o.verbose {
		r.log.SetOutput(io.MultiWriter(file, os.Stdout))
	}

	start := time.Now()
	verdict, details := "PASS", ""
	if err = r.play(ctx); err == nil {
		details = r.report.String()
		if err = r.judge(r.report.Result); err != nil {
			for _, example := range r.report.Examples {
				details += "  " + example + "\n"
			}
		}
	}
	if err != nil {
		verdict = "FAIL"
		details += fmt.Sprintf("  %v\n", err)
	}
	if err != nil || o.keep {
		details += "  logs:                  " + r.dir + "\n"
	} else {
		defer os.RemoveAll(r.dir)
	}
	fmt.Printf("%s %s: seed %d, %d messages, %d faults, %s\n%s",
		verdict, r.route, r.seed, r.messages, len(r.report.hits), time.Since(start).Round(time.Second), details)
	return err
}
