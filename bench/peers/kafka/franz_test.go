//go:build unix

package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// clients are the franz-go consumer and producer under the hand loop and Benthos. They
// mark each poll for commit once it and all the polls before it have been confirmed.
type clients struct {
	*job
	in, out *kgo.Client
	polls   chan poll
}

type poll struct {
	records   int
	last      []*kgo.Record
	confirmed chan struct{}
}

// newClients lets depth polls queue behind the oldest unconfirmed one. The caller
// must run commitAll while it polls.
func newClients(j *job, depth int) *clients {
	in := j.client(kgo.ConsumeTopics(j.from), kgo.ConsumerGroup(j.group), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second))
	return &clients{job: j, in: in, out: j.client(), polls: make(chan poll, depth)}
}

// next returns up to limit records, or any number for zero, and the function that confirms them.
func (c *clients) next(ctx context.Context, limit int) (kgo.Fetches, func(), error) {
	fetches := c.in.PollRecords(ctx, limit)
	if err := fetches.Err(); err != nil {
		return nil, nil, err
	}
	p := poll{records: fetches.NumRecords(), confirmed: make(chan struct{})}
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if n := len(fetched.Records); n > 0 {
			last := *fetched.Records[n-1] // copied because producing overwrites the record
			p.last = append(p.last, &last)
		}
	})
	c.polls <- p
	return fetches, func() { close(p.confirmed) }, nil
}

// produce sends the records, and calls done when the broker has them all.
func (c *clients) produce(records []*kgo.Record, done func()) {
	left := len(records) // The client calls promises one at a time.
	if left == 0 {
		done()
	}
	promise := func(r *kgo.Record, err error) {
		c.succeed(r, err)
		if left--; left == 0 {
			done()
		}
	}
	ctx := context.Background()
	for _, r := range records {
		c.out.Produce(ctx, r, promise)
	}
}

// commitAll marks polls until all of the job's records are confirmed, and commits.
func (c *clients) commitAll(ctx context.Context) error {
	for marked := 0; marked < c.records; {
		select {
		case p := <-c.polls:
			select {
			case <-p.confirmed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			c.in.MarkCommitRecords(p.last...)
			marked += p.records
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return c.in.CommitMarkedOffsets(ctx)
}
