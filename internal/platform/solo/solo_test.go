package solo_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/solo"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestAServiceIsReadyWhileItsPipelineRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle, err := topology.New(tick.Chore("idle", tick.Every(time.Hour, time.Hour), func(context.Context) error { return nil })...)
		require.NoError(t, err)
		s := solo.New("one", idle, pipeline.Config{})
		assert.Equal(t, pipeline.Health{Live: true, Reason: "starting"}, s.Health())
		assert.Empty(t, s.Pipelines())

		ctx, stop := context.WithCancel(t.Context())
		go func() { assert.NoError(t, s.Run(ctx)) }()
		synctest.Wait()
		assert.True(t, s.Health().Ready)
		assert.Contains(t, s.Pipelines(), "one")
		stop()
		synctest.Wait()
		assert.False(t, s.Health().Ready)
	})
}
