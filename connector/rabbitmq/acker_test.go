package rabbitmq

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
)

// frames records what an acker sends.
type frames struct {
	amqp.Acknowledger
	sent []string
}

func (f *frames) Ack(tag uint64, multiple bool) error {
	f.sent = append(f.sent, fmt.Sprint("ack ", tag, " ", multiple))
	return nil
}

func (f *frames) Nack(tag uint64, multiple, requeue bool) error {
	f.sent = append(f.sent, fmt.Sprint("nack ", tag, " ", multiple, " ", requeue))
	return nil
}

func TestNoMultipleAckCoversAWaitingRequeue(t *testing.T) {
	var f frames
	a, start := newAcker(&f, time.Second), time.Now()
	flush := func(committed uint64, after time.Duration) []string {
		f.sent = nil
		a.commit(committed)
		a.flush(start.Add(after))
		return f.sent
	}

	a.fail(4)
	assert.Equal(t, []string{"ack 2 true"}, flush(2, 0))
	assert.Equal(t, []string{"ack 3 true", "ack 5 false"}, flush(5, 0))
	assert.Equal(t, []string{"ack 6 false"}, flush(6, time.Second-1))
	assert.Equal(t, []string{"nack 4 false true"}, flush(6, time.Second))
	assert.Equal(t, []string{"ack 9 true"}, flush(9, time.Second))
	assert.Empty(t, a.failed)
}
