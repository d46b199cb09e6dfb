package broker

import "context"

// Expire does at once what the broker does now and then, and keeps so many bytes of a partition.
func (e *Embedded) Expire(ctx context.Context, kept int64) error {
	e.fake.ApplyRetention()
	return e.trim(ctx, kept)
}

// Repair is what a start does first.
var Repair = repair
