package mapping_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func mapTopic(d mapping.Definition, from, to *memory.Topic) error {
	in, out := topology.NewChannel[[]byte]("in"), topology.NewChannel[[]byte]("out")
	stage, err := mapping.Stage("map", in, out, d)
	if err != nil {
		return err
	}
	t, err := topology.New(
		topology.Read("read", from.Source(), codec.Bytes(), in),
		stage,
		topology.Write("write", out, codec.Bytes(), to.Sink()),
	)
	if err != nil {
		return err
	}
	return pipeline.Start(context.Background(), t, pipeline.Config{Logger: slog.New(slog.DiscardHandler)}).Wait()
}

func ExampleStage() {
	from, to := memory.Of("orders", `{"type":"paid","n":1}`, `{"type":"lost","n":2}`), memory.NewTopic("paid")
	if err := mapTopic(mapping.Definition{
		Envelope:      new(false),
		EventTypes:    []string{"paid"},
		FieldMappings: []mapping.Field{{SourceField: "n", DestinationField: "count"}},
	}, from, to); err != nil {
		log.Fatal(err)
	}
	fmt.Println(to.Values())
	// Output: [{"count":1}]
}

func TestStage(t *testing.T) {
	const done = `,"status":"PROCESSED","processedAt":"\d{4}-[^"]*Z"}$`
	deep := strings.Repeat("[", mapping.MaxDepth) + strings.Repeat("]", mapping.MaxDepth)
	for _, c := range []struct {
		bare         bool
		record, want string // An empty record is a tombstone, and ! starts an error.
	}{
		{false, `{"id":"1","type":"t","payload":{"a":1},"metadata":{"k": 1},"status":"FAILED","errorMessage":"x"}`, `^{"id":"1","type":"t","payload":{"b":1},"metadata":{"k":1}` + done},
		{false, `{"payload":{"a":0},"payload":{"a":1},"type":"t","id":"1"}`, `^{"payload":{"b":1},"type":"t","id":"1"` + done},
		{false, `{"id":"1","type":"t","payload":` + deep + `}`, `"payload":{}` + done},
		{false, `{"id":"1","type":"t","payload":{"a":"x"}}`, `!a: TO_LONG`},
		{false, `{"a":1}`, `!no envelope`}, {false, `[]`, `!no envelope`}, {false, `{"id"`, `!invalid JSON`}, {false, ``, `!tombstone`},
		{true, `{"a":1,"type":"t"}`, `^{"b":1}$`}, {true, ``, `^$`},
	} {
		for _, types := range [][]string{nil, {"t"}} {
			from, to := memory.NewTopic("from"), memory.NewTopic("to")
			record := message.Record{Key: []byte("key")}
			if c.record != "" {
				record.Value = []byte(c.record)
			}
			from.Append(record)
			if types != nil {
				from.Append(message.Record{Value: []byte(`{"id":"2","payload":{"a":"x"},"a":"x","type":"other"}`)})
			}
			from.Close()
			err := mapTopic(mapping.Definition{Envelope: new(!c.bare), EventTypes: types, FieldMappings: fieldsOf("a>b>TO_LONG")}, from, to)
			if reason, fails := strings.CutPrefix(c.want, "!"); fails {
				assert.ErrorContains(t, err, reason)
				assert.True(t, ack.IsPermanent(err))
				continue
			}
			require.NoError(t, err)
			require.Len(t, to.Records(), 1)
			got := to.Records()[0]
			assert.Regexp(t, c.want, string(got.Value))
			assert.Equal(t, "key", string(got.Key))
			assert.Equal(t, c.record == "", got.Value == nil)
		}
	}
}
