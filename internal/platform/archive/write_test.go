package archive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/message"
)

// history is an event that "a" maps at its second try, and that "b" fails on twice.
func history(n int) []message.Record {
	original := raw(n, `{"n":1}`)
	return []message.Record{
		original, dead("a", original, "first"), output("a", n),
		dead("b", original, "first"), dead("b", replayed("b", original), "second"),
	}
}

func TestInstancesReachTheSameResultInAnyOrderAndWithRepeats(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const events = 60
		var instances errgroup.Group
		for seed := range uint64(4) {
			var records []message.Record
			for n := range events {
				records = append(records, history(n)...)
			}
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
			instances.Go(func() error {
				for batch := range slices.Chunk(records, 40) {
					if err := f.write(batch...); err != nil {
						return err
					}
				}
				return nil
			})
		}
		require.NoError(t, instances.Wait())

		found := f.page("size=500").Content
		require.Len(t, found, events)
		for _, e := range found {
			assert.JSONEq(t, `{"n":1}`, string(e.Payload))
			assert.Equal(t, []string{"a v2 PROCESSED ", "b v1 FAILED second"}, summary(e))
			assert.Equal(t, "second", e.ErrorMessage)
		}
		assert.Equal(t, map[string]int64{"RECEIVED": 0, "PROCESSED": 0, "FAILED": events}, f.stats().ByStatus)
		assert.Len(t, f.letters("a", "size=500"), events)
		assert.Len(t, f.letters("b", "size=500"), 2*events)
	})
}

func TestTheStatusFollowsTheOutcomes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		original := raw(1, `{}`)
		for _, step := range []struct {
			record message.Record
			want   envelope.Status
		}{
			{original, envelope.Received},
			{output("b", 1), envelope.Processed},
			{dead("a", original, "no"), envelope.Failed},
			{output("a", 1), envelope.Processed},
			{dead("a", original, "no"), envelope.Processed},
			{raw(1, `{"other":1}`), envelope.Processed},
		} {
			f.put(step.record)
			assert.Equal(t, step.want, f.event("e1").Status)
			assert.Equal(t, "{}", string(f.event("e1").Payload))
			assert.Len(t, f.page("status="+string(step.want)).Content, 1)
			assert.EqualValues(t, 1, f.stats().Total)
		}
	})
}

func TestBareRecordsAreKnownByTheirOrigin(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		bare := version("bare", "legacy")
		bare.Envelope = new(false)
		f.deploy(bare)
		const value = `{"id":"its own","payload":1}`
		f.put(with(record("bare.out", 0, `{"id":"x","payload":2}`), envelope.HeaderPipeline, "bare", envelope.HeaderEvent, "rec_legacy_0_7"))
		assert.Equal(t, "null", string(f.event("rec_legacy_0_7").Payload), "an output is never shown as the payload")

		f.put(record("legacy", 7, value))
		e := f.event("rec_legacy_0_7")
		assert.JSONEq(t, value, string(e.Payload))
		assert.Equal(t, envelope.Processed, e.Status)
		assert.Equal(t, map[string]int64{"legacy": 1}, f.stats().BySource)
	})
}

func TestAPipelineMayReadTheOutputsOrTheDeadLettersOfAnother(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.deploy(version("next", "a.out"), version("rescue", "failed"))
		letter := dead("next", output("a", 1), "no")
		rescued := with(letter, envelope.HeaderPipeline, "rescue")
		rescued.Origin.Topic = "rescue.out"
		f.put(letter, rescued, output("a", 1), raw(1, `{}`))
		assert.Equal(t, "{}", string(f.event("e1").Payload))
		assert.Equal(t, []string{"a v2 PROCESSED ", "next v1 FAILED no", "rescue v1 PROCESSED "}, summary(f.event("e1")))
	})
}

func TestPayloadsComeBackExactly(t *testing.T) {
	payloads := map[string]bool{ // and whether each is stored as JSONB too
		`{"b":12345678901234567890123.4500,"a":1E2,"a":-0}`:    true,
		`{"s":"<é>\ud83d\ude00\\u0000\"\\","t":true,"e":1e-9}`: true,
		`{"s":"\u0000"}`: false, `{"\u0000":1}`: false, `{"s":"\ud800"}`: false, `{"s":"\udc00\ud800"}`: false, `{"s":"\ud800\n"}`: false,
		`{"n":1e999999}`: false, `{"n":-1E-999999}`: false, `{"n":0e99999999999999999999}`: false,
		`{"n":0.` + strings.Repeat("1", 20000) + `}`:                  false,
		strings.Repeat(`{"a":`, 900) + "1" + strings.Repeat("}", 900): false,
		strings.Repeat(`[`, maxDepth) + strings.Repeat("]", maxDepth): true,
		`{"s":"` + strings.Repeat("x", 900<<10) + `"}`:                true,
	}
	each(t, func(t *testing.T, f *fixture) {
		n := 0
		for payload, queryable := range payloads {
			n++
			f.put(raw(n, payload+`,"metadata":`+payload))
			e := f.event(fmt.Sprint("e", n))
			assert.Equal(t, payload, string(e.Payload))
			assert.Equal(t, payload, string(e.Metadata))
			if f.db.IsPostgres() {
				stored, err := database.Values[bool](t.Context(), f.db, "SELECT document IS NOT NULL FROM braid_archive_payloads WHERE id = ?", e.ID)
				require.NoError(t, err)
				assert.Equal(t, []bool{queryable}, stored, "%.60s", payload)
			}
		}
	})
}

func TestNoRecordIsRefused(t *testing.T) {
	huge := strings.Repeat("é0123456789", 3000)
	values := []string{
		"", "not JSON", "\xff\x00", "null", `{"id":1,"payload":{}}`, `{"payload":{}}`, `{"id":"cut","payload":{`, `{"id":"more","payload":1} 2`,
		strings.Repeat("[", 20000) + strings.Repeat("]", 20000), wrap("bytes", "t", "s", noon, "\"\xff\""),
		wrap(huge+"1", huge, huge, noon, "1"), wrap(huge+"2", "", "", noon, "1"),
		`{"id":"\u0000","type":"\ud800","source":"a\u0000","payload":1}`, "{\"id\":\"\xff\",\"type\":[],\"payload\":1}",
	}
	for i, at := range []string{`"0000-01-01T00:00:00+23:00"`, `"9999-12-31T23:59:59-23:00"`, `"0000-01-01T00:00:00Z"`, `"today"`, `1e999`} {
		values = append(values, fmt.Sprintf(`{"id":"t%d","timestamp":%s,"processedAt":%[2]s,"payload":1}`, i, at))
	}
	each(t, func(t *testing.T, f *fixture) {
		records := []message.Record{{Origin: message.Origin{System: "kafka", Topic: envelope.RawTopic, Offset: 99}}}
		for i, value := range values {
			r := record(envelope.RawTopic, i, value)
			r.Time = time.UnixMilli(1 << 62)
			records = append(records, r)
		}
		for _, r := range slices.Clone(records) {
			records = append(records, dead("a", r, "\x00\xff"+huge), with(r, envelope.HeaderPipeline, "\x00"+huge, envelope.HeaderVersion, huge))
		}
		f.put(records...)

		assert.Len(t, f.page("").Content, len(values)+1)
		assert.Len(t, f.page("status=FAILED").Content, len(values)+1)
		assert.Len(t, f.letters("a", ""), len(values)+1)
		assert.Equal(t, "not JSON", string(f.event("rec_events.raw_0_1").PayloadBase64))
		assert.Equal(t, unknown, f.event(huge+"2").Type)
		assert.Len(t, f.page("source=a%00").Content, 1)
	})
}

func TestRetentionDeletesOnlyWhatIsOld(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		records := []message.Record{record(envelope.RawTopic, 0, wrap("new", "kept", "shop", noon.Add(time.Hour), "{}")), dead("a", raw(1, "{}"), "no")}
		for n := range expireCount + 1 {
			records = append(records, raw(n, "{}"))
		}
		f.put(records...)
		require.NoError(t, f.expire(t.Context(), noon.Add(time.Minute)))
		assert.Equal(t, map[string]int64{"kept": 1}, f.stats().ByType)
		payloads, err := database.Values[string](t.Context(), f.db, "SELECT id FROM braid_archive_payloads")
		require.NoError(t, err)
		assert.Equal(t, []string{"new"}, payloads)
		assert.Len(t, f.letters("a", ""), 1, "a letter is as old as its failure")

		require.NoError(t, f.expire(t.Context(), time.Now().Add(time.Hour)))
		assert.Empty(t, f.letters("a", ""))
	})
}
