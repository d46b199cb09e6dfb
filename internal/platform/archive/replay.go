package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// The bounds of one batch of a replay.
const (
	replayCount = 500
	replayBytes = 8 << 20
)

// letterHeaders are those that a record has gained by failing.
var letterHeaders = []string{
	topology.HeaderStage, topology.HeaderError, topology.HeaderAttempts, topology.HeaderOrigin,
	envelope.HeaderPipeline, envelope.HeaderVersion, envelope.HeaderIncarnation, envelope.HeaderStub,
}

// frame is what a replay needs besides the value. Its JSON keeps any bytes, and null apart from empty.
type frame struct {
	Key       []byte
	Headers   [][2][]byte
	Tombstone bool
}

func frameOf(record message.Record) []byte {
	f := frame{Key: record.Key, Tombstone: record.Value == nil}
	for _, h := range record.Headers {
		if !slices.Contains(letterHeaders, h.Key) {
			f.Headers = append(f.Headers, [2][]byte{[]byte(h.Key), h.Value})
		}
	}
	encoded, _ := json.Marshal(f) // Bytes cannot fail.
	return encoded
}

// message returns the record as it was before it failed.
func (l *letter) message() (m message.Message[[]byte], err error) {
	var f frame
	if err := json.Unmarshal(l.frame, &f); err != nil {
		return m, fmt.Errorf("read dead letter %d: %w", l.id, err)
	}
	target := message.Target{Key: f.Key}
	for _, h := range f.Headers {
		target.Headers = append(target.Headers, message.Header{Key: string(h[0]), Value: h[1]})
	}
	if !f.Tombstone {
		m.Payload = append([]byte{}, l.value...)
	}
	return m.WithTarget(target), nil
}

const maxReplayIDs = 10_000

// ReplayRequest chooses the dead letters to run again.
type ReplayRequest struct {
	IDs []int64 `json:"ids,omitempty" maxItems:"10000" doc:"These, even if they have been replayed. The default is all that have not."`
}

// UnmarshalJSON takes the place of a check against the schema, which would make an error of each of a long list's elements.
func (r *ReplayRequest) UnmarshalJSON(text []byte) error {
	type plain ReplayRequest
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields() // A misspelt "ids" must not replay all.
	if err := decoder.Decode((*plain)(r)); err != nil {
		return err
	}
	if len(r.IDs) > maxReplayIDs {
		return fmt.Errorf("ids has at most %d elements", maxReplayIDs)
	}
	return nil
}

// Replayed is the result of a replay.
type Replayed struct {
	Replayed int `json:"replayed" doc:"How many letters the broker has confirmed"`
}

// replay sends the letters with the IDs to their pipeline, or if ids is nil, all that are waiting.
func (a *Archive) replay(ctx context.Context, name string, ids []int64) (done Replayed, err error) {
	f, err := a.lettersOf(ctx, name)
	if err != nil {
		return done, err
	}
	if ids == nil {
		f = f.and("replayed_at IS NULL")
	} else {
		f = f.and(among(a.db, ids))
	}
	// A letter that fails again comes back with a higher ID, and is left for another replay.
	last, err := a.number(ctx, "SELECT COALESCE(MAX(id), 0) FROM braid_archive_letters", f)
	if err != nil || last == 0 {
		return done, err
	}
	inlet, stop, err := a.openReplay(ctx, envelope.ReplayTopic(name))
	if err != nil {
		return done, err
	}
	defer stop()
	for after := int64(0); after < last; {
		sent, err := a.replayBatch(ctx, inlet, f.and("id > ? AND id <= ?", after, last))
		if err != nil {
			if err = fmt.Errorf("the replay has stopped after %d letters: %w", done.Replayed, err); ack.IsPermanent(err) {
				err = web.Problem(broker.Status(err), "", err.Error())
			}
			return done, err
		}
		if len(sent) == 0 {
			break
		}
		done.Replayed, after = done.Replayed+len(sent), sent[len(sent)-1]
	}
	return done, nil
}

// openReplay starts a pipeline that writes to a topic.
func (a *Archive) openReplay(ctx context.Context, topic string) (inlet topology.Inlet[[]byte], stop func(), err error) {
	if err := a.cluster.EnsureRoomy(ctx, topic); err != nil {
		return inlet, nil, err
	}
	letters := topology.NewChannel[[]byte]("letters")
	inlet = topology.NewInlet("replay", letters)
	t, err := topology.New(inlet, topology.Write("write", letters, codec.Bytes(), a.cluster.Sink(topic)))
	if err != nil {
		return inlet, nil, err
	}
	// Its errors reach the caller through the messages, and what is unconfirmed at the end is given up.
	p := pipeline.Start(ctx, t, pipeline.Config{Logger: slog.New(slog.DiscardHandler), DrainTimeout: time.Second})
	return inlet, func() {
		p.Stop()
		_ = p.Wait()
	}, nil
}

// replayBatch keeps its letters locked until they are confirmed and marked, so that two replays do not both send one.
func (a *Archive) replayBatch(ctx context.Context, inlet topology.Inlet[[]byte], f filter) (sent []int64, err error) {
	err = a.db.Transact(ctx, func(ctx context.Context) error {
		ids, sizes, err := a.findLetters(ctx, f, fmt.Sprintf("ORDER BY id LIMIT %d%s", replayCount, a.locking(skipping)))
		if err != nil {
			return err
		}
		sent = ids[:fitting(sizes, replayBytes)]
		letters, err := a.loadLetters(ctx, sent)
		if err != nil {
			return err
		}
		if err := send(ctx, inlet, letters); err != nil {
			return err
		}
		chosen, list := among(a.db, sent)
		_, err = a.db.Do(ctx, "UPDATE braid_archive_letters SET replayed_at = ? WHERE "+chosen, time.Now().UnixMicro(), list)
		return err
	})
	return sent, err
}

// send returns when the broker has confirmed every letter.
func send(ctx context.Context, inlet topology.Inlet[[]byte], letters []letter) (err error) {
	messages := make([]message.Message[[]byte], len(letters))
	for i, l := range letters {
		if messages[i], err = l.message(); err != nil {
			return err
		}
	}
	return broker.Publish(ctx, inlet, broker.ConfirmTimeout, messages)
}
