package logging_test

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/topology"
)

type (
	Placed struct{ Order string }
	Beat   struct{}
)

// publishBoth has a bus handle a Placed, with the ID 1, and then a Beat.
func publishBoth(logs topology.Interceptor) error {
	bus, err := event.NewBus(event.Config{
		Service: "shop", Interceptors: []topology.Interceptor{logs},
		Types: []event.AnyType{event.Type[Placed]{Name: "placed"}, event.Type[Beat]{Name: "beat"}},
	})
	if err != nil {
		return err
	}
	_, err = bus.Subscribe(event.On("ship", func(context.Context, Placed) error { return nil }), event.On("note", func(context.Context, Beat) error { return nil }))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = bus.Publish(ctx, Placed{"o7"}, event.WithID("1"))
		_, _ = bus.Publish(ctx, Beat{}, event.WithID("2"))
	}()
	return bus.Run(ctx)
}

func Example_events() {
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == "duration" || a.Key == "origin" {
			return slog.Attr{}
		}
		return a
	}}))
	logs := logging.New(logger, logging.Level[Placed](slog.LevelInfo, interceptor.Succeeded), logging.Payloads[Placed](100))
	_ = publishBoth(logs.On(topology.Named("handle:internal")))
	// Output:
	// level=INFO msg="stage attempt" stage=handle:internal event=placed event_id=1 handler=ship outcome=succeeded payload={Order:o7}
}

func TestOptionsFollowTheTypeOfTheEvent(t *testing.T) {
	const (
		placed = "level=INFO stage=handle:internal event=placed event_id=1 handler=ship outcome=succeeded duration=0s"
		beat   = "level=INFO stage=handle:internal event=beat event_id=2 handler=note outcome=succeeded duration=0s"
	)
	all := logging.Level[any](slog.LevelInfo)
	for name, test := range map[string]struct {
		options []logging.Option
		want    []string
	}{
		"off":              {nil, []string{}},
		"all":              {[]logging.Option{all, {}}, []string{placed, beat}},
		"one excluded":     {[]logging.Option{all, logging.Exclude[Beat]()}, []string{placed}},
		"one lowered":      {[]logging.Option{all, logging.Level[Placed](slog.LevelDebug)}, []string{beat}},
		"one let in again": {[]logging.Option{logging.Exclude[any](), logging.Level[Beat](slog.LevelInfo)}, []string{beat}},
		"by the carrier":   {[]logging.Option{logging.Level[event.Dispatch](slog.LevelInfo), logging.Payloads[Placed](9)}, []string{placed + " payload={Order:o7…", beat}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				logger, lines := capture(slog.LevelInfo)
				require.NoError(t, publishBoth(logging.New(logger, test.options...).On(topology.Named("handle:internal"))))
				assert.Equal(t, test.want, lines())
			})
		})
	}
}

func TestEveryStageOfABusNamesItsEvent(t *testing.T) {
	logger, lines := capture(slog.LevelDebug)
	require.NoError(t, publishBoth(logging.New(logger)))
	require.NotEmpty(t, lines())
	for _, line := range lines() {
		assert.Contains(t, line, " event_id=")
	}
}
