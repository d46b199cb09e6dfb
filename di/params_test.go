package di_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
)

func TestParameters(t *testing.T) {
	var got strings.Builder
	see := func(values ...any) error {
		_, err := fmt.Fprintln(&got, values...)
		return err
	}
	mapped := func(f func(context.Context, msg) (msg, error)) func(context.Context, msg) error {
		return func(ctx context.Context, m msg) error {
			out, err := f(ctx, m)
			if err == nil {
				assert.Equal(t, m, out)
			}
			return err
		}
	}
	processed := func(f func(context.Context, msg, emitter) error) func(context.Context, msg) error {
		return func(ctx context.Context, m msg) error { return f(ctx, m, emitter{}) }
	}
	// The adapters with two entries are built on those with one.
	for name, handler := range map[string]func(context.Context, msg) error{
		"map": mapped(di.Map2(func(_ context.Context, a Tenant, b Region, p string) (string, error) { return p, see(a, b, p) })),
		"map message": mapped(di.MapMessage2(func(_ context.Context, a Tenant, b Region, m msg) (msg, error) {
			return m, see(a, b, m.Payload)
		})),
		"process": processed(di.Process2(func(_ context.Context, a Tenant, b Region, m msg, _ emitter) error { return see(a, b, m.Payload) })),
		"consume": di.Consume2(func(_ context.Context, a Tenant, b Region, m msg) error { return see(a, b, m.Payload) }),
	} {
		t.Run(name, func(t *testing.T) {
			got.Reset()
			m := message.New("tea")
			for missing, partial := range map[string]msg{"di_test.Tenant": m.With(Region("eu")), "di_test.Region": m.With(Tenant("acme"))} {
				err := handler(t.Context(), partial)
				assert.ErrorContains(t, err, missing)
				assert.True(t, ack.IsPermanent(err))
			}
			assert.Empty(t, got.String())
			assert.NoError(t, handler(t.Context(), m.With(Region("eu")).With(Tenant("acme"))))
			assert.Equal(t, "acme eu tea\n", got.String())
		})
	}
}
