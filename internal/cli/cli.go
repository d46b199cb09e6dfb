// Package cli is the braid command: its flags, signals, output and exit status.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the process's command line, and returns the exit status. The first
// SIGINT or SIGTERM asks the command to stop, and a second ends the process.
func Main() int {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop()
		number, _ := (<-signals).(syscall.Signal)
		os.Exit(128 + int(number))
	}()
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs a command line until it is done or ctx is, and returns the exit
// status. The cause of a failure is the last line on stderr.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "braid",
		Short:         "Stream processing that commits only what is finished",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(mapCommand(), replicateCommand(), serveCommand())
	root.AddCommand(clientCommands()...)
	root.SetArgs(append([]string{}, args...)) // Cobra takes nil to mean os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "braid:", oneLine(err.Error()))
		return 1
	}
	return 0
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 { // They are not quoted, since one may be a password.
		return fmt.Errorf("%s takes only flags: separate brokers with commas, and see --help", cmd.Name())
	}
	return nil
}

// ballast is counted as live by the collector until it is released, but is never touched. A
// pipeline keeps little and allocates fast, so without it a fifth of the CPU goes on collections.
func ballast() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	weight := make([]byte, 160<<20)
	return func() { runtime.KeepAlive(weight) }
}
