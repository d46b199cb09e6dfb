package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/braid-go/braid/internal/syncx"
)

// markerBackoff separates the requests to a coordinator that is still ending the last transaction.
const markerBackoff = 5 * time.Millisecond

// coordinate sends a request to a coordinator, again while that is ending the last transaction.
func coordinate[R kmsg.Response](ctx context.Context, c cluster, req kmsg.Request, code func(R) int16) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for wait := markerBackoff; ; wait = min(2*wait, commitBackoff) {
		resp, err := ask[R](ctx, c, req)
		if err == nil {
			err = kerr.ErrorForCode(code(resp))
		}
		if !errors.Is(err, kerr.ConcurrentTransactions) || !syncx.Sleep(ctx, wait) {
			return resp, err
		}
	}
}

// claim takes a new epoch of a transactional ID, and so fences all earlier ones.
func (c cluster) claim(ctx context.Context, as *identity, timeout time.Duration) error {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = &as.name, int32(timeout.Milliseconds())
	resp, err := coordinate(ctx, c, req, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	if err != nil {
		return fmt.Errorf("claim transactional ID %q: %w", as.name, err)
	}
	as.id, as.epoch = resp.ProducerID, resp.ProducerEpoch
	return nil
}

// commitInTransaction adds a group's offsets to a transaction, and begins that if need be.
func (c cluster) commitInTransaction(ctx context.Context, req *kmsg.TxnOffsetCommitRequest) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group
	if _, err := coordinate(ctx, c, add, func(r *kmsg.AddOffsetsToTxnResponse) int16 { return r.ErrorCode }); err != nil {
		return err
	}
	_, err := coordinate(ctx, c, req, func(r *kmsg.TxnOffsetCommitResponse) (code int16) {
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				code = cmp.Or(code, p.ErrorCode)
			}
		}
		return code
	})
	return err
}

// endTransaction commits. It relies on explicitTransactions to leave the epoch as it is.
func (c cluster) endTransaction(ctx context.Context, as identity) error {
	req := kmsg.NewPtrEndTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = as.name, as.id, as.epoch, true
	_, err := coordinate(ctx, c, req, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode })
	return err
}

// explicitTransactions keeps a client to the requests that every broker with
// transactions takes, whatever its transaction.version: those that name topics,
// and add the offsets to the transaction in a step of their own.
func explicitTransactions() kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	versions.SetMaxKeyVersion(int16(kmsg.EndTxn), 4)
	return kgo.MaxVersions(versions)
}

// instanceID returns the name of a static member, or nil.
func (c cluster) instanceID() *string {
	if id, _ := c.OptValue(kgo.InstanceID).(string); id != "" {
		return &id
	}
	return nil
}
