package events

import (
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const topic = "events"

// watermillSQL has Watermill's defaults where it is zero, but for a payload of bytes.
type watermillSQL struct {
	*job
	batch int
	poll  time.Duration
}

func (w watermillSQL) schema() wsql.DefaultPostgreSQLSchema {
	return wsql.DefaultPostgreSQLSchema{SubscribeBatchSize: w.batch, GeneratePayloadType: func(string) string { return "BYTEA" }}
}

func (w watermillSQL) subscriber() *wsql.Subscriber {
	config := wsql.SubscriberConfig{PollInterval: w.poll, SchemaAdapter: w.schema(), OffsetsAdapter: wsql.DefaultPostgreSQLOffsetsAdapter{}}
	if w.batch > 0 {
		config.AckDeadline = new(time.Duration) // It would cost a timer for each message.
	}
	s, err := wsql.NewSubscriber(wsql.BeginnerFromPgx(w.pool), config, nil)
	require.NoError(w, err)
	return s
}

func (w watermillSQL) open(j *job) outbox {
	w.job = j
	require.NoError(j, w.subscriber().SubscribeInitialize(topic))
	return w
}

func (w watermillSQL) fill(n int) {
	for ; n > 0; n -= 100 {
		w.exec(`INSERT INTO watermill_events (uuid, payload, transaction_id)
			SELECT gen_random_uuid(), $1, pg_current_xact_id() FROM generate_series(1, $2::int)`, []byte(filler), min(n, 100))
	}
}

func (w watermillSQL) publish(payload string) {
	assert.NoError(w, pgx.BeginFunc(w.Context(), w.pool, func(tx pgx.Tx) error {
		p, err := wsql.NewPublisher(wsql.TxFromPgx(tx), wsql.PublisherConfig{SchemaAdapter: w.schema()}, nil)
		if err != nil {
			return err
		}
		return p.Publish(topic, message.NewMessage(watermill.NewUUID(), []byte(payload)))
	}))
}

// relay is not timed past its last delivery, since it does not say when it has stored its offset.
func (w watermillSQL) relay(deliver func([]byte)) func() {
	s := w.subscriber()
	messages, err := s.Subscribe(context.Background(), topic)
	require.NoError(w, err)
	go func() {
		for m := range messages {
			deliver(m.Payload)
			m.Ack()
		}
	}()
	return func() {
		w.StopTimer()
		require.Eventually(w, func() bool {
			return w.count(`SELECT count(*) FROM watermill_events WHERE (transaction_id, "offset") >
				(SELECT last_processed_transaction_id, offset_acked FROM watermill_offsets_events)`) == 0
		}, 10*time.Second, 20*time.Millisecond)
		require.NoError(w, s.Close())
	}
}
