package interceptor_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestAHookOfAnInterfaceGuardsTheTypesThatImplementIt(t *testing.T) {
	durations := topology.NewChannel[time.Duration]("durations")
	top := fixture.Must(
		fixture.Read("1s"),
		topology.Map("parse", fixture.In, durations, func(_ context.Context, s string) (time.Duration, error) { return time.ParseDuration(s) }),
		topology.Consume("end", durations, func(context.Context, message.Message[time.Duration]) error { return nil }),
	)
	refuse := interceptor.Before(func(_ context.Context, m message.Message[fmt.Stringer]) error {
		return fmt.Errorf("%v is refused", m.Payload)
	})
	assert.ErrorContains(t, fixture.Run(top.Intercept(refuse)), "1s is refused")
}
