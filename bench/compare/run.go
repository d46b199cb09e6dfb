package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// runner runs each benchmark in a process of its own, so that none inherits another's heap.
type runner struct {
	tmp      string
	binaries map[string]string // by package directory
}

func (r *runner) build(ctx context.Context, dir string) error {
	if r.binaries[dir] != "" {
		return nil
	}
	binary := filepath.Join(r.tmp, strconv.Itoa(len(r.binaries))+".test")
	if out, err := exec.CommandContext(ctx, "go", "-C", dir, "test", "-c", "-o", binary).CombinedOutput(); err != nil {
		return fmt.Errorf("build %s (run this from the repository's root): %w\n%s", dir, err, out)
	}
	r.binaries[dir] = binary
	return nil
}

func (r *runner) measure(ctx context.Context, m measurement) (float64, error) {
	parts := strings.Split("Benchmark"+m.bench, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute) // go test sets benchmarks no limit
	defer cancel()
	cmd := exec.CommandContext(ctx, r.binaries[m.dir], "-test.run=^$", "-test.bench="+strings.Join(parts, "/"), "-test.benchtime="+m.size)
	cmd.Dir, cmd.WaitDelay = m.dir, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return name != m.needs && (name == kafkaEnv || name == rabbitEnv || name == postgresEnv)
	})
	out, err := cmd.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", m.bench, err, out)
	}
	return figure(string(out), m.unit)
}

// figure returns the number that stands before a unit in a benchmark's output.
func figure(output, unit string) (float64, error) {
	fields := strings.Fields(output)
	i := slices.Index(fields, unit)
	if i < 1 {
		return 0, fmt.Errorf("the benchmark reported no %s:\n%s", unit, output)
	}
	return strconv.ParseFloat(fields[i-1], 64)
}
