// Package uuid7 makes identifiers that sort by time, which keeps an index on them compact.
package uuid7

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

// At returns a version 7 UUID. Unlike uuid.NewV7 it takes no lock and reads no clock,
// which would be a third of the cost of an event in process.
func At(t time.Time) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], uint64(t.UnixMilli())<<16|0x7000|rand.Uint64N(1<<12))
	binary.BigEndian.PutUint64(id[8:], 1<<63|rand.Uint64()>>2)
	return id.String()
}
