package rx_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reactivex/rxgo/v2"
	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/rx"
)

func letter(item any) int { return int(item.(msg).Payload[0] - 'a') }

// paced has a minute pass before each "!", which it drops.
func paced(o obs) obs {
	return o.Filter(func(item any) bool {
		pause := item.(msg).Payload == "!"
		if pause {
			time.Sleep(time.Minute)
		}
		return !pause
	})
}

func TestOperatorsYieldWhatTheirNamesPromise(t *testing.T) {
	second := rxgo.WithDuration(time.Second)
	members := func(item rxgo.Item) obs { return item.V.(obs) }
	parity := func(item rxgo.Item) int { return letter(item.V) % 2 }
	for name, c := range map[string]struct {
		operators func(obs) rxgo.Iterable
		in, want  string
	}{
		"Debounce":           {func(o obs) rxgo.Iterable { return paced(o).Debounce(second) }, "a b ! c d", "b d"},
		"Debounce of one":    {func(o obs) rxgo.Iterable { return o.Debounce(second) }, "a", "a"},
		"Debounce, a pause":  {func(o obs) rxgo.Iterable { return paced(o).Debounce(second) }, "a !", "a"},
		"SkipLast":           {func(o obs) rxgo.Iterable { return o.SkipLast(1) }, "a b c d", "a b c"},
		"SkipLast of few":    {func(o obs) rxgo.Iterable { return o.SkipLast(3) }, "a b", ""},
		"TakeLast":           {func(o obs) rxgo.Iterable { return o.TakeLast(3) }, "a b c d e", "c d e"},
		"TakeLast of few":    {func(o obs) rxgo.Iterable { return o.TakeLast(3) }, "a b", "a b"},
		"TakeLast of none":   {func(o obs) rxgo.Iterable { return o.TakeLast(0) }, "a b", ""},
		"Serialize":          {func(o obs) rxgo.Iterable { return o.Serialize(0, letter) }, "c a b", "a b c"},
		"GroupBy":            {func(o obs) rxgo.Iterable { return o.GroupBy(2, parity).FlatMap(members) }, "a b c d", "a c b d"},
		"a buffer by count":  {func(o obs) rxgo.Iterable { return o.BufferWithTimeOrCount(second, 2).Map(text) }, strings.Repeat("a b ", 200), strings.Repeat("ab ", 200)},
		"a buffer by either": {func(o obs) rxgo.Iterable { return paced(o).BufferWithTimeOrCount(second, 2).Map(text) }, "a b c ! d", "ab c d"},
		"GroupByDynamic": {func(o obs) rxgo.Iterable {
			return o.GroupByDynamic(func(item rxgo.Item) string { return fmt.Sprint(parity(item)) }).FlatMap(members)
		}, "b a d c", "b d a c"},
	} {
		bubble(t, name, func(t *testing.T) {
			r := run(t, rx.Process("rx", in, out, onWords(c.operators)), values(c.in))
			written(r).Expect(strings.Fields(c.want)...)
			r.ExpectOutcomes("read", ack.Succeeded)
		})
	}
}

func TestSerializeFailsRatherThanDropItems(t *testing.T) {
	for _, input := range []string{"a c", "a a b", "b b a"} {
		bubble(t, input, func(t *testing.T) {
			serialize := onWords(func(o obs) rxgo.Iterable { return o.Serialize(0, letter) })
			run(t, rx.Process("rx", in, out, serialize).Skip(), values(input)).ExpectOutcomes("read", ack.Skipped)
		})
	}
}

func TestTheStageWaitsForSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items, received := make(chan rxgo.Item), make(chan int, 1)
		go func() {
			n := 0
			for range items {
				time.Sleep(time.Second)
				n++
			}
			received <- n
		}()
		run(t, rx.Process("rx", in, out, onWords(func(o obs) rxgo.Iterable {
			o.Send(items)
			return o
		})), values("a b c d e f g h"))
		assert.Equal(t, 8, <-received)
	})
}

func TestAMergeIsDrainedIfTheRunFailsBeforeItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run(t, rx.Process("rx", in, out, onWords(func(o obs) rxgo.Iterable {
			merged := rxgo.Merge([]obs{o, o.Map(fail)})
			time.Sleep(time.Second)
			return merged
		})).Skip(), values("a b")).ExpectOutcomes("read", ack.Skipped)
	})
}

func TestANilDurationFailsTheMessage(t *testing.T) {
	for name, operator := range map[string]func(obs) rxgo.Iterable{
		"Debounce":              func(o obs) rxgo.Iterable { return o.Debounce(nil) },
		"Join":                  func(o obs) rxgo.Iterable { return o.Join(nil, o, nil, nil) },
		"BufferWithTime":        func(o obs) rxgo.Iterable { return o.BufferWithTime(nil) },
		"BufferWithTimeOrCount": func(o obs) rxgo.Iterable { return o.BufferWithTimeOrCount(nil, 1) },
	} {
		bubble(t, name, func(t *testing.T) {
			var cause error
			note := func(o obs) rxgo.Iterable {
				_, cause = operator(o).(obs).ToSlice(0)
				return o
			}
			run(t, rx.Process("rx", in, out, onWords(note)).Skip(), values("a")).ExpectOutcomes("read", ack.Skipped)
			assert.ErrorContains(t, cause, name+" needs a duration")
			assert.True(t, ack.IsPermanent(cause))
		})
	}
}
