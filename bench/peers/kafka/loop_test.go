//go:build unix

package kafka

import (
	"context"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// startLoop starts a hand-written, pipelined franz-go loop. The function that it
// returns waits for the last commit.
func startLoop(j *job, depth int) (finish func()) {
	c := newClients(j, depth)
	ctx, fail := context.WithCancelCause(j.Context())
	committed := make(chan error, 1)
	go func() { committed <- c.commitAll(ctx) }()
	go func() {
		var keep []*kgo.Record
		for seen := 0; seen < j.records; {
			fetches, confirm, err := c.next(ctx, 0)
			if err != nil {
				fail(err)
				return
			}
			keep = keep[:0]
			for r := range fetches.RecordsAll() {
				seen++
				if r.Timestamp.After(j.cutoff) {
					r.Topic = j.to
					keep = append(keep, r)
				}
			}
			c.produce(keep, confirm)
		}
	}()
	return func() { require.NoError(j, <-committed) }
}

func copyByLoop(j *job) cost { return j.measure(func() { startLoop(j, 2)() }) }

// relayByLoop keeps many polls in flight, because each holds only a record or two.
func relayByLoop(j *job) (finish func()) { return startLoop(j, 256) }
