package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// The client's least and default sizes of a batch, and the most that it takes.
	minBatchBytes, defaultBatchBytes, maxBatchBytes = 512, 1_000_012, 1 << 30
	// Upper bounds of what the wire format adds to a lone record, and to each header.
	batchOverhead, headerOverhead = 128, 10

	// retryBackoff separates attempts after a failure that the client gave up on.
	retryBackoff = 500 * time.Millisecond
	// stalledAfter is how long a flight may go unconfirmed before that is an outage.
	stalledAfter = 5 * time.Second
)

var (
	errTooFewPartitions  = errors.New("add partitions there and start again; nothing is lost")
	errBrokenTransaction = errors.New("the transaction cannot go on")
	errNeedsRoom         = fmt.Errorf("%w: a record exceeds a batch, so the next one has larger batches", errBrokenTransaction)
)

// mode is how a producer differs from that of a plain sink.
type mode struct {
	// transactional says that there is no second client, and that a record can be
	// sent again only if the broker has refused it, and so is sure not to have it.
	transactional bool
	// roomy has the one client take records of any size. Each flight must then fit a
	// batch, which costs round trips.
	roomy bool
}

// producer sends writes in flights: it buffers some in the client, flushes them,
// and buffers no more until all are answered.
//
// That is what keeps order. When the broker refuses one record, the client fails
// its whole batch and all behind it, and would then go on with newer records
// before the innocent ones could be sent again.
type producer struct {
	mode
	config  SinkConfig
	health  *health
	cluster cluster
	// wide sends the records that exceed a batch, one at a time, so that the broker
	// judges them compressed and by the topic's own limit. It is made on first use.
	wide       cluster
	batchBytes func(topic string) int32
	sizeLimits sync.Map // of topic to int32, which the client reads on its own goroutine
	topics     map[string]*topic

	boarding   sync.RWMutex // held while a flight is being buffered
	promise    func(*kgo.Record, error)
	unanswered int                       // of the flight; the client calls promises one at a time
	landed     chan struct{}             // closed when the flight is answered
	via        cluster                   // of a flight that has not been waited for
	flying     atomic.Pointer[time.Time] // when the flight began
}

// topic is what a producer knows of a destination.
type topic struct {
	name       string
	id         topicID
	partitions int32
	batchBytes int
	// proven is how many partitions the client is sure to know of. A record for any
	// other flies alone, since it may wait or fail while later ones go ahead.
	proven int32
}

func newProducer(ctx context.Context, config SinkConfig, h *health, m mode) (*producer, error) {
	p := &producer{mode: m, config: config, health: h, topics: map[string]*topic{}}
	p.promise = p.answered
	var err error
	if p.cluster, err = p.connect(ctx); err != nil {
		return nil, err
	}
	p.batchBytes, _ = p.cluster.OptValue(kgo.ProducerBatchMaxBytesFn).(func(string) int32)
	if m.roomy {
		narrow := p.cluster
		defer narrow.Close()
		if p.cluster, err = p.connectWide(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// connectWide returns a client whose batches are as large as a request.
func (p *producer) connectWide(ctx context.Context) (cluster, error) {
	limit, _ := p.cluster.OptValue(kgo.BrokerMaxWriteBytes).(int32)
	return p.connect(ctx, kgo.ProducerBatchMaxBytes(min(limit, maxBatchBytes)))
}

func (p *producer) connect(ctx context.Context, extra ...kgo.Opt) (cluster, error) {
	defaults := []kgo.Opt{
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(p.fitBatch),
		// A flight that waits for a new leader holds up the next one.
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
	own := []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.RecordPartitioner(partitioner{}),
		kgo.WithHooks(p),
	}
	return connect(ctx, p.config.Brokers, slices.Concat(defaults, p.config.Options, own, extra))
}

// fitBatch keeps batches within the topic's size limit, which applies to them as a whole.
func (p *producer) fitBatch(topic string) int32 {
	if limit, ok := p.sizeLimits.Load(topic); ok {
		most := int32(defaultBatchBytes)
		if p.transactional { // A record beyond a batch costs an abort.
			most, _ = p.cluster.OptValue(kgo.BrokerMaxWriteBytes).(int32)
		}
		return max(minBatchBytes, min(limit.(int32), most, maxBatchBytes))
	}
	return defaultBatchBytes
}

func (p *producer) clients() []cluster {
	if p.wide.Client == nil {
		return []cluster{p.cluster}
	}
	return []cluster{p.cluster, p.wide}
}

func (p *producer) close() {
	for _, client := range p.clients() {
		client.Close()
	}
}

// check reports an outage: of the cluster, or of the partitions being written.
func (p *producer) check(ctx context.Context) error {
	if err := p.cluster.reach(ctx); err != nil {
		return err
	}
	if since := p.flying.Load(); since != nil && time.Since(*since) > stalledAfter {
		return fmt.Errorf("a write has not been confirmed within %v: a partition may lack a leader, or enough in-sync replicas", stalledAfter)
	}
	return nil
}

// lookUp asks the cluster about a topic, and remembers the answer.
func (p *producer) lookUp(ctx context.Context, name string) (*topic, error) {
	if err := CheckTopicName(name); err != nil {
		return nil, ack.Permanent(err)
	}
	described, err := p.cluster.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	t := p.topics[name]
	if t != nil && t.id != described[0].TopicID {
		// The topic was created anew, and a client keeps to the ID that it knows. To
		// purge any other would restart sequence numbers, and so could lose records.
		t = nil
		for _, client := range p.clients() {
			client.PurgeTopicsFromProducing(name)
		}
	}
	if t == nil {
		if limit, ok := p.cluster.sizeLimit(ctx, name); ok {
			p.sizeLimits.Store(name, limit)
		}
		t = &topic{name: name, id: described[0].TopicID, batchBytes: int(p.batchBytes(name))}
		p.topics[name] = t
	}
	t.partitions = int32(len(described[0].Partitions))
	return t, nil
}

// send gives each of the writes its result, in order within a partition. It waits out
// any outage, and fails only with a fatal error or when ctx is done.
func (p *producer) send(ctx context.Context, writes []*write) error {
	for len(writes) > 0 {
		var err error
		n := p.routine(writes)
		if n > 0 {
			err = p.sendTogether(ctx, writes[:n])
		} else {
			n, err = 1, p.sendAlone(ctx, writes[0])
		}
		if err != nil {
			return err
		}
		writes = writes[n:]
	}
	return nil
}

// routine counts the writes, from the first on, that can share a flight.
func (p *producer) routine(writes []*write) int {
	var t *topic
	load := 0
	for i, w := range writes {
		if t == nil || t.name != w.record.Topic {
			t = p.topics[w.record.Topic]
		}
		if t == nil || max(w.partition, 0) >= t.proven || !t.fits(w) {
			return i
		}
		if p.roomy {
			if load += w.size(); load > t.batchBytes {
				return i
			}
		}
	}
	return len(writes)
}

func (t *topic) fits(w *write) bool { return w.size() <= t.batchBytes }

// size returns no less than the write takes in a batch of its own, uncompressed.
func (w *write) size() int {
	return sizeOf(&w.record) + len(w.record.Headers)*headerOverhead + batchOverhead
}

// sendTogether sends the writes in one flight. It sends those that fail again in
// halves, and so narrows a failure down to records that fail by themselves.
func (p *producer) sendTogether(ctx context.Context, writes []*write) error {
	if len(writes) == 1 {
		return p.sendAlone(ctx, writes[0])
	}
	if err := p.fly(ctx, p.cluster, writes...); err != nil {
		return err
	}
	var failed []*write
	for _, w := range writes {
		if w.err != nil {
			failed = append(failed, w)
		}
	}
	half := len(failed) / 2
	if err := p.send(ctx, failed[:half]); err != nil {
		return err
	}
	return p.send(ctx, failed[half:])
}

// sendAlone sends one write until it succeeds or proves to be at fault.
func (p *producer) sendAlone(ctx context.Context, w *write) error {
	for {
		err := p.attempt(ctx, w)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil || ack.IsPermanent(err):
			p.health.set(ofWrites, nil)
			w.err = err
			return nil
		case isFatal(err) || isAny(err, errTooFewPartitions, errBrokenTransaction):
			return err
		}
		p.health.set(ofWrites, err)
		if !syncx.Sleep(ctx, retryBackoff) {
			return ctx.Err()
		}
	}
}

func (p *producer) attempt(ctx context.Context, w *write) (err error) {
	name := w.record.Topic
	t := p.topics[name]
	if t == nil || w.partition >= t.partitions {
		if t, err = p.lookUp(ctx, name); err != nil {
			return err
		}
	}
	if w.partition >= t.partitions {
		err := fmt.Errorf("topic %q has %d partitions, so none with the number %d", name, t.partitions, w.partition)
		if w.explicit {
			return ack.Permanent(err)
		}
		return fmt.Errorf("%w: %w", err, errTooFewPartitions)
	}
	via, err := p.clientFor(t, w)
	if err != nil {
		return err
	}
	if err := p.fly(ctx, via, w); err != nil {
		return err
	}
	switch {
	case w.err == nil:
		if t.fits(w) {
			t.proven = max(t.proven, w.record.Partition+1)
		}
		return nil
	case isRefusal(w.err):
		return ack.Permanent(fmt.Errorf("topic %q refuses the record, of %d bytes: %w", name, sizeOf(&w.record), w.err))
	}
	t.partitions, t.proven = -1, 0 // Look it up again.
	via.ForceMetadataRefresh()
	return fmt.Errorf("write to topic %q: %w", name, w.err)
}

func (p *producer) clientFor(t *topic, w *write) (_ cluster, err error) {
	if t.fits(w) || p.roomy {
		return p.cluster, nil
	}
	if p.transactional {
		return cluster{}, errNeedsRoom
	}
	if p.wide.Client == nil {
		// It must outlive this write, whose context may be that of a request.
		p.wide, err = p.connectWide(p.cluster.Context())
	}
	return p.wide, err
}

// fly sends the writes once, and waits for every answer unless ctx is done first.
func (p *producer) fly(ctx context.Context, via cluster, writes ...*write) error {
	p.flying.Store(new(time.Now()))
	p.via, p.unanswered, p.landed = via, len(writes), make(chan struct{})
	p.boarding.Lock()
	for _, w := range writes {
		w.record.Partition, w.err = w.partition, nil
		// A record's context would fail its neighbours when it is cancelled.
		via.Produce(context.Background(), &w.record, p.promise)
	}
	p.boarding.Unlock()
	if err := p.land(ctx); err != nil || !p.transactional {
		return err
	}
	for _, w := range writes {
		if w.err != nil && !isRefusal(w.err) {
			return fmt.Errorf("%w: write to topic %q: %w", errBrokenTransaction, w.record.Topic, w.err)
		}
	}
	return nil
}

// land waits for the answers to the last flight.
func (p *producer) land(ctx context.Context) error {
	if p.via.Client == nil {
		return nil
	}
	defer p.flying.Store(nil) // Also if ctx is done: there may be no later call to do it.
	if err := p.via.Flush(ctx); err != nil {
		return err
	}
	<-p.landed // Flush does not wait for records that the client turned away.
	p.via = cluster{}
	return nil
}

// OnBrokerRead implements [kgo.HookBrokerRead]. A sender that is still running from
// the last flush may take the first records of a flight early. Holding its reply
// back keeps a refusal from coming between them and the rest.
func (p *producer) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if kmsg.Key(key) == kmsg.Produce {
		p.boarding.RLock()
		defer p.boarding.RUnlock()
	}
}

// answered is the promise of every record, each of which is the first field of a write.
func (p *producer) answered(r *kgo.Record, err error) {
	if err != nil {
		(*write)(unsafe.Pointer(r)).err = err
	}
	if p.unanswered--; p.unanswered == 0 {
		close(p.landed)
	}
}
