package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errTimedOut = errors.New("the transaction has timed out: raise kgo.TransactionTimeout if one message can take that long")

// transaction is the broker's side of an epoch: what the sinks write, and then
// the offsets. After any failure it must be fenced before it is used again.
type transaction struct {
	reader  *reader
	timeout time.Duration
	// The client's producer cannot end a transaction that it has written nothing
	// to, so epochs with no output commit under an identity of their own.
	writing, silent identity

	mu       sync.Mutex // held for each write, and to end the transaction
	producer *producer  // made on first use
	expiry   *time.Timer
	written  bool // the broker has accepted a record
	roomy    bool // a record has exceeded a batch, so producers from now on must have room
}

// identity is a transactional ID, and what the coordinator last granted to it.
type identity struct {
	name  string
	id    int64
	epoch int16
}

// begin returns the producer, with a transaction open. expire is called when the
// broker is about to time that out. The caller holds mu.
func (t *transaction) begin(ctx context.Context, expire context.CancelCauseFunc) (_ *producer, err error) {
	if t.expiry != nil {
		return t.producer, nil
	}
	if r := t.reader; t.producer == nil {
		options := slices.Concat(r.producerOptions(), []kgo.Opt{kgo.TransactionalID(t.writing.name), kgo.TransactionTimeout(t.timeout)})
		config := SinkConfig{Brokers: r.config.Brokers, Options: options}
		if t.producer, err = newProducer(r.cluster.Context(), config, &r.health, mode{transactional: true, roomy: t.roomy}); err != nil {
			return nil, err
		}
	}
	if t.writing.id, t.writing.epoch, err = t.producer.cluster.ProducerID(ctx); err == nil {
		err = t.producer.cluster.BeginTransaction()
	}
	if err != nil {
		return nil, fmt.Errorf("begin a transaction: %w", err)
	}
	t.expiry = time.AfterFunc(t.timeout, func() { expire(errTimedOut) })
	return t.producer, nil
}

// commit ends the transaction with the offsets, which the group's coordinator
// refuses unless the member's generation is current. After an error the result is unknown.
func (t *transaction) commit(ctx context.Context, due map[*partition]commit) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	begun, written := t.expiry != nil, t.written
	t.reset()
	if written {
		return t.commitWrites(ctx, due)
	}
	if begun { // The broker has refused every record.
		if err := t.producer.cluster.EndTransaction(ctx, kgo.TryAbort); err != nil {
			return err
		}
	}
	if len(due) == 0 {
		return nil
	}
	if err := t.addOffsets(ctx, t.silent, due); err != nil {
		return err
	}
	return t.reader.cluster.endTransaction(ctx, t.silent)
}

func (t *transaction) commitWrites(ctx context.Context, due map[*partition]commit) error {
	client := t.producer.cluster
	// The client recovers from some errors with a new epoch, which aborts what it had written.
	if id, epoch, err := client.ProducerID(ctx); err != nil || id != t.writing.id || epoch != t.writing.epoch {
		return cmp.Or(err, error(kerr.InvalidProducerEpoch))
	}
	if err := t.addOffsets(ctx, t.writing, due); err != nil {
		return err
	}
	return client.EndTransaction(ctx, kgo.TryCommit)
}

func (t *transaction) addOffsets(ctx context.Context, as identity, due map[*partition]commit) error {
	c := t.reader.cluster
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = as.name, as.id, as.epoch
	req.Group, req.InstanceID = t.reader.config.Group, c.instanceID()
	req.MemberID, req.Generation = c.GroupMetadata()
	for p := range due {
		// The client rejoins under a new ID without a word, if it is expelled while it joins.
		if req.Generation < 0 || req.MemberID == "" || p.member != req.MemberID {
			return kerr.UnknownMemberID
		}
	}
	for topic, offsets := range offsetsOf(due) {
		entry := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
		for id, at := range offsets {
			entry.Partitions = append(entry.Partitions,
				kmsg.TxnOffsetCommitRequestTopicPartition{Partition: id, Offset: at.Offset, LeaderEpoch: at.Epoch})
		}
		req.Topics = append(req.Topics, entry)
	}
	if err := c.commitInTransaction(ctx, req); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return c.dropReplaced(ctx, maps.Clone(due)) // To delete a topic after this deletes its pending offsets.
}

// fence makes the coordinator finish whatever is open: it completes a commit that
// it has begun, and aborts anything else. Requests still on their way are void.
func (t *transaction) fence(ctx context.Context) error {
	t.close()
	c := t.reader.cluster
	if err := c.claim(ctx, &t.writing, t.timeout); err != nil {
		return err
	}
	return c.claim(ctx, &t.silent, t.timeout)
}

// close discards the producer, with whatever it has yet to send.
func (t *transaction) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reset(); t.producer != nil {
		t.producer.close()
		t.producer = nil
	}
}

func (t *transaction) reset() {
	if t.expiry != nil {
		t.expiry.Stop()
	}
	t.expiry, t.written = nil, false
}
