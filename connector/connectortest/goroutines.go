package connectortest

import (
	"context"
	"crypto/rand"
	"runtime/pprof"
	"slices"
	"strings"
)

// track calls start, and returns a function that lists the stacks of the goroutines
// that descend from that call. They are known by a profiler label, which a goroutine
// inherits, so those of other tests and of an embedded broker are left out.
func track(ctx context.Context, start func(context.Context)) (running func() []string) {
	id := rand.Text()
	pprof.Do(ctx, pprof.Labels("connectortest", id), start)
	return func() []string {
		var profile strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder does not fail
		return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
			return !strings.Contains(stack, id)
		})
	}
}
