package kafka_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

func TestMergeFlattensAndDropsDuplicates(t *testing.T) {
	at := func(offset int64) kafka.Incoming { return kafka.Incoming{Topic: "t", Offset: offset} }
	first := kafka.MultiIncoming{at(3), at(1)}

	assert.Equal(t, kafka.MultiIncoming{at(3), at(1), at(2), at(0)}, first.Merge(at(2), kafka.MultiIncoming{at(1), at(0)}))
	assert.Equal(t, at(1), at(1).Merge(at(1)))
}

func TestJoinOfManyRecords(t *testing.T) {
	const n = 100_000
	table := metadata.NewTable(metadata.NewColumn(func(row int) kafka.Incoming { return kafka.Incoming{Offset: int64(row)} }))
	parents := make([]metadata.Set, n)
	for i := range parents {
		parents[i] = table.Row(i)
	}

	all, _ := metadata.Get[kafka.MultiIncoming](metadata.Join(parents...))

	assert.Len(t, all, n)
}

func TestPrintingRevealsNoContent(t *testing.T) {
	from := kafka.Incoming{Topic: "t", Partition: 1, Offset: 2, Key: []byte("secret"), Headers: message.Headers{{Key: "secret"}}}
	assert.Equal(t, "t[1]@2 t[1]@2", fmt.Sprintf("%+v %+v", from, kafka.MultiIncoming{from}))
}
