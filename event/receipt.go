package event

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/uuid7"
	"github.com/braid-go/braid/message"
)

const (
	receiptType = "braid.receipt"
	// headerPublisher names the service that a receipt is for.
	headerPublisher = "ce_subject"
	// receiptPatience is how long a receipt waits for room on its route.
	receiptPatience = time.Second
	// After one has waited in vain, the route gets a receipt every receiptProbe, which waits a
	// hundredth of that. The others are dropped, until one has gone in.
	receiptProbe = time.Second
)

// receipt is the payload of an event whose source is the consumer.
type receipt struct {
	Event string `json:"event"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

// promiseReceipt sends the outcome of a message to its publisher. A receipt that is lost
// needs no care: the publisher sends the event again.
func (b *Bus) promiseReceipt(ctx context.Context, m message.Envelope, p *Publication) error {
	if b.config.Receipts == "" {
		return ack.Permanent(fmt.Errorf("event %q wants a receipt from %q: set Config.Receipts", p.event.Type, b.config.Service))
	}
	if err := checkName("the source of an event that wants a receipt", p.event.Source); err != nil {
		return ack.Permanent(err)
	}
	// The receipt continues the consumer's trace, or if that has none, the publisher's.
	if ctx = context.WithoutCancel(ctx); !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = b.withTrace(ctx, m.Headers())
	}
	m.OnSettled(func(o ack.Outcome) {
		if o.Status == ack.Abandoned {
			return
		}
		r := receipt{Event: p.event.ID, OK: o.Status == ack.Succeeded}
		if !r.OK {
			r.Error = reason(o.Err)
		}
		if err := b.sendReceipt(ctx, p.event.Source, r); err != nil {
			b.config.Pipeline.Logger.Warn("a receipt was not sent, so its event will come again", "event_id", r.Event, "error", err)
		}
	})
	return nil
}

// reason returns the cause of a failure, as it is stored.
func reason(err error) string { return store.ErrText(withoutStage(err).Error()) }

var errNoRoom = errors.New("the route is down, or has no room")

func (b *Bus) sendReceipt(ctx context.Context, publisher string, r receipt) (err error) {
	now, patience := time.Now(), receiptPatience
	if next := b.nextReceipt.Load(); next != nil {
		if now.Before(*next) {
			return errNoRoom
		}
		patience = receiptProbe / 100
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p := new(Publication)
	p.event = Event[any]{Attributes{ID: uuid7.At(now), Type: receiptType, Source: b.config.Service, Time: now}, r}
	if p.body, err = json.Marshal(r); err != nil {
		return err
	}
	record, err := b.record(ctx, &p.event.Attributes, &kind{format: JSON}, p.body)
	if err != nil {
		return err
	}
	record.Headers = append(record.Headers, message.Header{Key: headerPublisher, Value: []byte(publisher)})
	_, err = b.inlets[b.config.Receipts].Submit(ctx, message.New(p.call(nil)).WithTarget(message.Target{Headers: record.Headers}))
	if errors.Is(err, context.DeadlineExceeded) {
		b.nextReceipt.Store(new(time.Now().Add(receiptProbe)))
		return errNoRoom
	}
	b.nextReceipt.Store(nil)
	return err
}

func (b *Bus) isOwnReceipt(m message.Message[[]byte]) bool {
	headers := m.Headers()
	return b.config.Store != nil && header(headers, headerType) == receiptType && header(headers, headerPublisher) == b.config.Service
}

// takeReceipts notes receipts, and finishes the deliveries that have all theirs. It reads
// the history only after its own notes are committed, so that of two instances that take an
// event's last receipts at once, at least one sees them all.
func (b *Bus) takeReceipts(ctx context.Context, batch message.Batch[[]byte]) error {
	steps := map[string][]store.Step{}
	for i, m := range batch.Messages {
		var r receipt
		if err := json.Unmarshal(m.Payload, &r); err != nil {
			batch.Fail(i, ack.Permanent(fmt.Errorf("invalid receipt: %w", err)))
		} else if store.CheckName("", r.Event) == nil {
			step := store.Step{EventID: r.Event, At: time.Now(), What: stepHandled, Consumer: header(m.Headers(), headerSource)}
			if !r.OK {
				step.What, step.Err = stepFailed, store.ErrText(r.Error)
			}
			steps[r.Event] = append(steps[r.Event], step)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	ids := slices.Collect(maps.Keys(steps))
	entries, err := b.config.Store.Load(ctx, ids...)
	if err != nil {
		return err
	}
	var news []store.Step
	for _, e := range entries {
		owing := owing(e)
		news = append(news, slices.DeleteFunc(steps[e.ID], func(s store.Step) bool { return !slices.Contains(owing, s.Consumer) })...)
	}
	if err := b.config.Store.Note(ctx, news...); err != nil {
		return err
	}
	if entries, err = b.config.Store.Load(ctx, ids...); err != nil {
		return err
	}
	var finished []int64
	for _, e := range entries {
		if len(e.Consumers) == 0 || len(owing(e)) > 0 {
			continue
		}
		for _, d := range e.Deliveries {
			if d.Route != Internal {
				finished = append(finished, d.Seq)
			}
		}
	}
	return b.config.Store.Finish(ctx, finished...)
}

// owing returns the consumers that have not reported success.
func owing(e store.Entry) []string {
	return slices.DeleteFunc(slices.Clone(e.Consumers), func(consumer string) bool {
		return slices.ContainsFunc(e.History, func(s store.Step) bool { return s.What == stepHandled && s.Consumer == consumer })
	})
}

// lacksReceipts is why a delivery is parked that has reached the broker.
const lacksReceipts = "not every consumer has reported success"

// withRefusals adds to the failure of a delivery that of each consumer that still owes a success,
// since the last retry by hand. They come from the history, since a receipt often arrives before
// its send is recorded, which would overwrite what it had left in the delivery.
func withRefusals(failure, route string, e store.Entry) string {
	if route == Internal {
		return failure
	}
	var causes []string
	if strings.HasPrefix(failure, lacksReceipts) {
		causes = []string{lacksReceipts} // The rest is as of the parking.
	} else if failure != "" {
		causes = []string{failure}
	}
	for _, consumer := range owing(e) {
		for _, s := range slices.Backward(e.History) {
			if s.What == stepRetried {
				break
			}
			if s.What == stepFailed && s.Consumer == consumer {
				causes = append(causes, fmt.Sprintf("consumer %q: %s", consumer, s.Err))
				break
			}
		}
	}
	return strings.Join(causes, "; ")
}
