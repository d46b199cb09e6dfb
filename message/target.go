package message

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Target is metadata that steers the sink. Set it with [Message.WithTarget] or
// its shorthands. What it leaves zero carries over from the record that was read,
// or for the topic, is the sink's own.
//
// Children inherit it, and dead-letter sinks ignore it. Where the parents of a
// join set different topics, keys or headers, the sink fails the joined message
// unless a stage has set that part again.
type Target struct {
	// Topic replaces the sink's topic.
	Topic string
	// Key replaces the key.
	Key []byte
	// NoKey writes a null key.
	NoKey bool
	// Headers replace those of the same names. The others carry over.
	Headers Headers
	// DropHeaders carries no header over, so that only Headers are written.
	DropHeaders bool
	// Time replaces the timestamp.
	Time time.Time

	topicsDiffer, keysDiffer, headersDiffer bool
}

func (t Target) setsKey() bool { return t.Key != nil || t.NoKey }

func (t Target) setsHeaders() bool { return len(t.Headers) > 0 || t.DropHeaders }

// over returns base with the parts that t sets.
func (t Target) over(base Target) Target {
	if t.Topic != "" {
		base.Topic, base.topicsDiffer = t.Topic, t.topicsDiffer
	}
	if t.setsKey() {
		base.Key, base.NoKey, base.keysDiffer = t.Key, t.NoKey, t.keysDiffer
		if t.NoKey {
			base.Key = nil
		}
	}
	if t.DropHeaders {
		base.Headers, base.DropHeaders, base.headersDiffer = nil, true, false
	}
	base.Headers = t.Headers.over(base.Headers)
	base.headersDiffer = base.headersDiffer || t.headersDiffer
	if !t.Time.IsZero() {
		base.Time = t.Time
	}
	return base
}

// Merge is the rule for joins: each part is that of the first parent that sets
// it, and a disagreement is remembered for [Target.Err].
func (t Target) Merge(others ...any) any {
	for _, other := range others {
		o := other.(Target)
		t.topicsDiffer = t.topicsDiffer || o.topicsDiffer || t.Topic != "" && o.Topic != "" && t.Topic != o.Topic
		t.keysDiffer = t.keysDiffer || o.keysDiffer ||
			t.setsKey() && o.setsKey() && (t.NoKey != o.NoKey || !bytes.Equal(t.Key, o.Key))
		t.headersDiffer = t.headersDiffer || o.headersDiffer ||
			t.setsHeaders() && o.setsHeaders() && (t.DropHeaders != o.DropHeaders || !t.Headers.equal(o.Headers))

		t.Topic = cmp.Or(t.Topic, o.Topic)
		if !t.setsKey() {
			t.Key, t.NoKey = o.Key, o.NoKey
		}
		if !t.setsHeaders() {
			t.Headers, t.DropHeaders = o.Headers, o.DropHeaders
		}
		if t.Time.IsZero() {
			t.Time = o.Time
		}
	}
	return t
}

// Err says which part the merged targets disagree on, or is nil.
func (t Target) Err() error {
	switch {
	case t.topicsDiffer:
		return errors.New("the joined messages target different topics: choose one with WithTopic")
	case t.keysDiffer:
		return errors.New("the joined messages target different keys: choose one with WithKey")
	case t.headersDiffer:
		return errors.New("the joined messages set different headers: choose them with WithTarget and DropHeaders")
	}
	return nil
}

// String describes the target without the key or the headers' values.
func (t Target) String() string {
	return fmt.Sprintf("topic=%q key=%t headers=%d", t.Topic, t.setsKey(), len(t.Headers))
}
