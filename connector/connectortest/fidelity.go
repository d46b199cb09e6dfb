package connectortest

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/message"
)

// Feature is a part of a record that not every broker can express.
type Feature string

// The features. A broker that lacks Keys or Headers lacks all that refine them.
const (
	// Keys are binary keys.
	Keys Feature = "Keys"
	// EmptyKeys are keys of no bytes that stay apart from null ones.
	EmptyKeys Feature = "EmptyKeys"
	// EmptyValues are values of no bytes that do not become tombstones.
	EmptyValues Feature = "EmptyValues"
	// Tombstones are null values.
	Tombstones Feature = "Tombstones"
	// Headers are headers with text values, and names whose case matters.
	Headers Feature = "Headers"
	// HeaderOrder is headers that come in the order in which they were written.
	HeaderOrder Feature = "HeaderOrder"
	// RepeatedHeaders are several headers with one name, whose values stay in order.
	RepeatedHeaders Feature = "RepeatedHeaders"
	// BinaryHeaders are header values of any bytes.
	BinaryHeaders Feature = "BinaryHeaders"
	// NullHeaders are null header values that stay apart from empty ones.
	NullHeaders Feature = "NullHeaders"
	// Timestamps are times that the writer chooses.
	Timestamps Feature = "Timestamps"
)

// sample is a record that shows one feature, and needs no other but the one that it refines.
type sample struct {
	feature, refines Feature
	record           message.Record
}

func samples() []sample {
	binary := make([]byte, 256)
	for i := range binary {
		binary[i] = byte(i)
	}
	v := []byte("value")
	header := func(name, value string) message.Header { return message.Header{Key: name, Value: []byte(value)} }
	headed := func(h ...message.Header) message.Record { return message.Record{Value: v, Headers: h} }
	return []sample{
		{"Values", "", message.Record{Value: binary}},
		{EmptyValues, "", message.Record{Value: []byte{}}},
		{Tombstones, "", message.Record{}},
		{Keys, "", message.Record{Key: []byte("k\x00\xff"), Value: v}},
		{EmptyKeys, Keys, message.Record{Key: []byte{}, Value: v}},
		{Headers, "", headed(header("Name", "upper"), header("name", "lower é"))},
		{HeaderOrder, Headers, headed(header("z", "1"), header("a", "2"), header("m", "3"))},
		{RepeatedHeaders, Headers, headed(header("hop", "2"), header("hop", "1"), header("hop", "2"), header("hop", "3"))},
		{BinaryHeaders, Headers, headed(message.Header{Key: "bytes", Value: binary})},
		{NullHeaders, Headers, headed(header("empty", ""), message.Header{Key: "null"})},
		// A time long past would fall to the broker's retention.
		{Timestamps, "", message.Record{Value: v, Time: time.Now().Add(-time.Hour).Truncate(time.Second).Add(123_456_789)}},
	}
}

// lacking returns why the broker cannot carry s, or "" if it can.
func (h Harness) lacking(s sample) string {
	if reason := h.Lacks[s.feature]; reason != "" {
		return reason
	}
	return h.Lacks[s.refines]
}

func checkFidelity(c *check) {
	var records []message.Record
	all := samples()
	for _, s := range all {
		if c.lacking(s) == "" {
			records = append(records, s.record)
		}
	}
	c.write(records...)
	got := c.read(len(records)).All()
	require.Len(c.t, got, len(records))

	for _, s := range all {
		if reason := c.lacking(s); reason != "" {
			c.t.Run(string(s.feature), func(t *testing.T) { t.Skip(reason) })
			continue
		}
		m := got[0]
		got = got[1:]
		c.t.Run(string(s.feature), func(t *testing.T) { c.compare(t, s, m) })
	}
}

// compare relies on testify to tell nil bytes from empty ones.
func (c *check) compare(t *testing.T, s sample, m msg) {
	want := s.record
	assert.Equal(t, want.Value, m.Payload, "value")
	assert.Equal(t, want.Value == nil, m.Tombstone(), "tombstone")
	assert.Equal(t, want.Key, m.Key(), "key")
	if s.feature == HeaderOrder || s.feature == RepeatedHeaders {
		assert.Equal(t, want.Headers, m.Headers(), "headers")
	} else {
		assert.ElementsMatch(t, want.Headers, m.Headers(), "headers")
	}
	if !want.Time.IsZero() {
		assert.Equal(t, want.Time.Truncate(c.TimePrecision).UTC(), m.Time().UTC(), "time")
	}
	info := c.Source.Info()
	assert.NotEmpty(t, info.System, "Info.System")
	assert.Equal(t, info.System, m.Origin().System, "the origin's system")
	assert.Equal(t, info.Topic, m.Origin().Topic, "the origin's topic")
}

func checkOrder(c *check) {
	want := rig.Numbers(0, 3000)
	c.write(recordsOf(want...)...)
	assert.Equal(c.t, want, c.read(len(want)).Values())
}

// checkLargeRecord sends a value that does not compress, and that exceeds the source's limit in flight.
func checkLargeRecord(c *check) {
	large := make([]byte, c.LargeRecord)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // never fails
	c.write(recordsOf("before", string(large), "after")...)

	got := new(seen)
	p := c.start(reading(c.Source).InFlight(0, max(len(large)/2, 1)), got.stage(nil))
	c.awaitValues(p, got, "before", "after")
	c.stop(p)
	require.Equal(c.t, 3, len(got.All()), "records") //nolint:testifylint // Len would print the large value
	assert.True(c.t, bytes.Equal(large, got.All()[1].Payload), "the large value has changed")
}
