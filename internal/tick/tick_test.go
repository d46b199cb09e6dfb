package tick_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// calls runs a chore for a minute, and returns the seconds at which it was called.
func calls(t *testing.T, do func() error) (seconds []int) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		chore, err := topology.New(tick.Chore("chore", tick.Every(time.Second, 10*time.Second), func(context.Context) error {
			seconds = append(seconds, int(time.Since(began).Seconds()))
			return do()
		})...)
		require.NoError(t, err)
		p := pipeline.Start(t.Context(), chore, pipeline.Config{Logger: slog.New(slog.DiscardHandler)})
		<-time.After(time.Minute)
		p.Stop()
		assert.NoError(t, p.Wait())
	})
	return seconds
}

func TestChoreGoesOnAfterErrors(t *testing.T) {
	assert.Equal(t, []int{1, 11, 21, 31, 41, 51}, calls(t, func() error { return errors.New("boom") }))
}

func TestTicksDoNotPileUp(t *testing.T) {
	slow := true
	assert.Equal(t, []int{1, 46, 56}, calls(t, func() error {
		if slow {
			slow = false
			<-time.After(45 * time.Second)
		}
		return nil
	}))
}
