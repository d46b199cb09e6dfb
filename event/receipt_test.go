package event_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/message"
)

// publishing returns the configuration of a service whose placed are Handled.
func publishing(s store.Store, out connector.Sink, receipts connector.Source, consumers ...string) event.Config {
	c, kind := outbox(s, out), placedType(event.Handled, "out")
	kind.Consumers = consumers
	c.Types, c.Inputs, c.Outbox.ReceiptTimeout = types(kind), inputs{"receipts": receipts}, time.Second
	return c
}

// consuming returns the configuration of the service "billing".
func consuming(in connector.Source, receipts connector.Sink) event.Config {
	return event.Config{Service: "billing", Inputs: inputs{"in": in}, Routes: routes{"receipts": receipts}, Receipts: "receipts"}
}

func receiptRecord(from, to, value string) message.Record {
	return record(value, "ce_id", "r", "ce_type", "braid.receipt", "ce_source", from, "ce_subject", to)
}

func success(from, id string) message.Record {
	return receiptRecord(from, "orders", fmt.Sprintf(`{"event":%q,"ok":true}`, id))
}

func TestHandledWaitsForEveryConsumer(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		receipts := topicOf()
		r := newRig(t, publishing(memstore.New(), &out, receipts.Source(), "billing", "stock")).run()
		id := r.publish(placed{})
		synctest.Wait()
		receipts.Append(success("billing", id), success("stranger", id), success("stock", "unknown"),
			receiptRecord("stock", "another publisher", fmt.Sprintf(`{"event":%q,"ok":true}`, id)))
		pass(500 * time.Millisecond)
		assert.Equal(t, event.Awaiting, r.state(id))
		assert.Equal(t, []string{"stock"}, r.status(id).Owing)

		receipts.Append(success("billing", id), success("stock", id))
		pass(time.Minute)
		assert.True(t, r.status(id).Finished())
		assert.Equal(t, []string{"stored", "sent", "handled billing", "handled stock"}, r.history(id))
		assert.Len(t, out.ids(), 1)
	})
}

func TestReceiptBeforeSendIsRecorded(t *testing.T) {
	for _, confirmation := range []error{nil, errBoom} {
		t.Run(fmt.Sprint(confirmation), func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				receipts := topicOf()
				out := broker{after: func(_ context.Context, r message.Record) error {
					receipts.Append(success("billing", header(r, "ce_id")))
					<-time.After(time.Second)
					return confirmation
				}}
				c := publishing(memstore.New(), &out, receipts.Source(), "billing")
				c.Outbox.Retry.Attempts = 1
				r := newRig(t, c).run()
				id := r.publish(placed{})
				pass(time.Minute)
				assert.NotContains(t, r.history(id), "parked")
				assert.Equal(t, "handled billing", r.history(id)[1])
				assert.True(t, r.status(id).Finished())
				assert.Len(t, out.ids(), 1)
			})
		})
	}
}

func TestOnlyFailedHandlerRunsAgain(t *testing.T) {
	for name, d := range deduplications {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				good, bad := counter{}, counter{failures: 3}
				events, receipts := topicOf(), topicOf()
				c := consuming(events.Source(), receipts.Sink())
				c.Deduplicate, c.Store = d, memstore.New()
				newRig(t, c, good.as("good"), bad.as("bad")).run()
				r := newRig(t, publishing(memstore.New(), events.Sink(), receipts.Source(), "billing")).run()
				id := r.publish(placed{})
				pass(time.Minute)
				assert.Equal(t, []int{1, 4}, []int{good.count(), bad.count()})
				require.Equal(t, []string{"stored", "sent", "failed billing", "sent", "handled billing"}, r.history(id))
				assert.Contains(t, r.status(id).History[2].Err, `handler "bad"`)
				assert.True(t, r.status(id).Finished())
			})
		})
	}
}

func TestMissingReceiptParksEvent(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var at list[time.Time]
		out, receipts := broker{after: func(ctx context.Context, _ message.Record) error { return at.take(ctx, time.Now()) }}, topicOf()
		r := newRig(t, publishing(memstore.New(), &out, receipts.Source(), "billing")).run()
		id := r.publish(placed{})
		pass(2 * time.Minute)
		sends := at.all()
		require.Len(t, sends, 5)
		for i := range 4 {
			assert.Equal(t, time.Second<<i, sends[i+1].Sub(sends[i]).Round(time.Second))
		}
		assert.Equal(t, event.Parked, r.state(id))

		require.NoError(t, r.Retry(t.Context(), id))
		pass(2 * time.Minute)
		assert.Len(t, out.ids(), 10, "it has all its attempts anew")
		assert.Equal(t, []string{"stored", "sent", "parked", "retried", "sent", "parked"}, slices.Compact(r.history(id)))

		receipts.Append(success("billing", id))
		pass(time.Second)
		assert.True(t, r.status(id).Finished(), "a late receipt counts")
	})
}

func TestParkedEventsStarveNoRetry(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var flaky counter
		c := event.Config{Store: memstore.New(), Types: types(placedType(event.Handled))}
		c.Retry.Attempts, c.Outbox.Retry.Attempts, c.Outbox.Poll = 1, 2, time.Second
		r := newRig(t, c, event.On("h", func(_ context.Context, p placed) error {
			if p.Key == "" || flaky.calls.Add(1) == 1 {
				return errBoom
			}
			return nil
		})).run()
		r.publishAll(1000, unkeyed)
		pass(10 * time.Second)
		id := r.publish(placed{Key: "new"})
		pass(3 * time.Second)
		assert.True(t, r.status(id).Finished())

		parked := map[string]bool{}
		for s, err := range r.Events(t.Context(), event.Query{State: event.Parked}) {
			require.NoError(t, err)
			d := s.Deliveries[0]
			require.Equal(t, []any{event.Parked, 2}, []any{d.State, d.Attempts})
			parked[d.EventID] = true
		}
		assert.Len(t, parked, 1000)
		for _, err := range r.Events(t.Context(), event.Query{State: event.Parked}) {
			assert.NoError(t, err)
			break
		}
	})
}

func TestBadRecordsGetNoSuccessAndStopNothing(t *testing.T) {
	wants := []string{"ce_consumers", "stock,billing"}
	const failure, letter, passed = "a receipt of failure", "a dead letter", "passed over"
	for name, c := range map[string]struct {
		record message.Record
		want   string
	}{
		"no headers":            {record("{}"), letter},
		"tombstone":             {message.Record{}, letter},
		"no ID":                 {placedRecord("", "{}", wants...), letter},
		"long ID":               {placedRecord(strings.Repeat("x", 300), "{}", wants...), letter},
		"binary ID":             {placedRecord("\xff\x00", "{}", wants...), letter},
		"no source":             {record("{}", "ce_id", "1", "ce_type", "placed", wants[0], wants[1]), letter},
		"time":                  {placedRecord("1", "{}", "ce_time", "noon", wants[0], wants[1]), letter},
		"later CloudEvents":     {placedRecord("1", "{}", "ce_specversion", "2.0"), letter},
		"version":               {placedRecord("1", "{}", "ce_keyversion", "x"), letter},
		"payload":               {placedRecord("1", "{"), letter},
		"format":                {placedRecord("1", "{}", "content-type", "\xff;"), letter},
		"handler fails":         {placedRecord("1", `{"key":"fail"}`), letter},
		"invalid receipt":       {receiptRecord("x", "billing", "{"), letter},
		"owed payload":          {placedRecord("1", `{"n":"one"}`, wants...), failure},
		"owed empty payload":    {placedRecord("1", "", wants...), failure},
		"owed format":           {placedRecord("1", "{}", "content-type", "text/csv", wants[0], wants[1]), failure},
		"owed unknown type":     {record("{}", "ce_id", "1", "ce_type", "\xff", "ce_source", "shop", wants[0], wants[1]), failure},
		"owed no handler":       {record("{}", "ce_id", "1", "ce_type", "shipped", "ce_source", "shop", wants[0], wants[1]), failure},
		"owed handler panics":   {placedRecord("1", `{"key":"panic"}`, wants...), failure},
		"owed next event fails": {placedRecord("1", `{"key":"publish"}`, wants...), failure},
		"unknown type":          {record("?", "ce_id", "1", "ce_type", "other"), passed},
		"owed by others":        {placedRecord("1", "{}", "ce_consumers", "billing2"), passed},
		"others' receipt":       {receiptRecord("x", "orders", "{"), passed},
		"empty receipt":         {receiptRecord("x", "billing", "null"), passed},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				in, receipts, dead := topicOf(c.record, placedRecord("good", "{}", wants...)), topicOf(), memory.NewTopic("dead")
				config := consuming(in.Source(), receipts.Sink())
				config.DeadLetter, config.Store = dead.Sink(), memstore.New()
				r := newRig(t, config)
				r.on(event.On("h", func(ctx context.Context, p placed) (err error) {
					switch p.Key {
					case "fail":
						err = errBoom
					case "panic":
						panic("oops")
					case "publish":
						_, err = r.Publish(ctx, shipped{})
					}
					return err
				}))
				r.run()
				pass(time.Second)
				assert.EqualValues(t, 2, in.Committed())
				assert.Equal(t, c.want == letter, len(dead.Records()) == 1)
				got, want := map[string]bool{}, map[string]bool{"good": true}
				for _, value := range receipts.Values() {
					var receipt struct {
						Event string
						OK    bool
					}
					require.NoError(t, json.Unmarshal([]byte(value), &receipt))
					got[receipt.Event] = receipt.OK
				}
				if c.want == failure {
					want["1"] = false
				}
				assert.Equal(t, want, got)
			})
		})
	}
}

func TestBadRecordStopsBusWithoutDeadLetter(t *testing.T) {
	for want, bad := range map[string]message.Record{
		"not an event": record("{}"), "boom": placedRecord("1", "{}"), "set Config.Receipts": placedRecord("1", "{}", "ce_consumers", "orders"),
	} {
		t.Run(want, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				in, c := topicOf(bad), counter{failures: 3}
				r := newRig(t, event.Config{Inputs: inputs{"in": in.Source()}}, c.as("h")).run()
				<-r.done
				assert.ErrorContains(t, r.stop(), want)
				assert.Zero(t, in.Committed())
			})
		})
	}
}

// hostileReceipts are about an event, and have text that no store takes as it is.
func hostileReceipts(id string) []message.Record {
	return []message.Record{
		receiptRecord("billing", "orders", fmt.Sprintf(`{"event":%q,"error":"\u0000%s"}`, id, "\xff"+strings.Repeat("€", 2000))),
		receiptRecord("billing", "orders", `{"event":"\u0000","ok":true}`),
		success("billing", strings.Repeat("x", 5000)), success("\xff\x00", id), success(strings.Repeat("x", 5000), id),
	}
}

func TestReceiptsWithInvalidText(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		receipts := topicOf()
		c := publishing(db.Store(t), new(broker), receipts.Source(), "billing")
		r := newRig(t, c).run()
		id := r.publish(placed{})
		receipts.Append(append(hostileReceipts(id), success("billing", id))...)
		eventually(t, func() bool { return receipts.Committed() == 6 })
		s := r.status(id)
		assert.True(t, s.Finished())
		i := slices.IndexFunc(s.History, func(s event.Step) bool { return s.What == "failed" })
		require.Positive(t, i)
		assert.True(t, utf8.ValidString(s.History[i].Err) && len(s.History[i].Err) <= 1024)
	})
}

func TestReceiptRouteThatIsDownHoldsUpNoConsumer(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var receipts broker
		receipts.down.Store(true)
		in := topicOf()
		for n := range 100 {
			in.Append(placedRecord(fmt.Sprint(n), "{}", "ce_consumers", "billing"))
		}
		r := newRig(t, consuming(in.Source(), &receipts), new(counter).as("h")).run()
		pass(3 * time.Second)
		assert.EqualValues(t, 100, in.Committed())
		assert.Contains(t, r.log.String(), "its event will come again")

		receipts.down.Store(false)
		pass(time.Minute)
		for n := range 100 {
			in.Append(placedRecord(fmt.Sprint(n), "{}", "ce_consumers", "billing"))
		}
		pass(time.Second)
		assert.Equal(t, 100, receipts.count())
	})
}

func TestFailureReceiptShowsInTheDelivery(t *testing.T) {
	for name, confirmation := range map[string]time.Duration{"after the send is recorded": 0, "before": 100 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				receipts := topicOf()
				out := broker{after: func(context.Context, message.Record) error { <-time.After(confirmation); return nil }}
				r := newRig(t, publishing(memstore.New(), &out, receipts.Source(), "billing", "stock")).run()
				failure := func(from, cause string) message.Record {
					return receiptRecord(from, "orders", fmt.Sprintf(`{"event":"1","ok":false,"error":%q}`, cause))
				}
				shows := func(state event.State, want string) {
					t.Helper()
					d := r.status("1").Deliveries[0]
					assert.Equal(t, []any{state, want}, []any{d.State, d.Err})
				}
				r.publish(placed{}, event.WithID("1"))
				synctest.Wait()
				receipts.Append(failure("billing", "busy"), failure("stock", "none left"), failure("billing", "declined"), failure("stranger", "no"))
				pass(500 * time.Millisecond)
				shows(event.Awaiting, `consumer "billing": declined; consumer "stock": none left`)

				receipts.Append(success("stock", "1"))
				pass(2 * time.Minute)
				const parked = `not every consumer has reported success; consumer "billing": declined`
				shows(event.Parked, parked)
				history := r.status("1").History
				assert.Equal(t, parked, history[len(history)-1].Err)

				require.NoError(t, r.Retry(t.Context(), "1"))
				pass(500 * time.Millisecond)
				shows(event.Awaiting, "")
			})
		})
	}
}
