package mapping

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/message"
)

const envelopedOrder = `{"id":"evt_019b7f3c-52a1-7c3e-8b56-34a1c4b5c5a2","type":"order.created","source":"shop","timestamp":"2026-03-14T09:26:53.123456Z",` +
	`"payload":{"orderId":"ord-2041","createdAt":"2026-03-14T09:26:53Z","amount":"1249.50","currency":"EUR",` +
	`"customer":{"id":90412,"name":"Ada Byron","email":"ada@example.com"},` +
	`"items":[{"sku":"SKU-00001","name":"Walnut desk tray","qty":1,"price":24.99,"gift":false}],` +
	`"shipping":{"method":"express","address":{"street":"12 Rua Augusta","city":"Lisbon","zip":"1100-053"}},` +
	`"status":"shipped","note":null},"status":"RECEIVED"}`

func BenchmarkEnvelope(b *testing.B) {
	s, err := newRecordMapper(Definition{EventTypes: []string{"order.created"}, FieldMappings: []Field{
		{SourceField: "orderId", DestinationField: "id"},
		{SourceField: "amount", DestinationField: "total", Conversion: ToDouble},
		{SourceField: "customer.email", DestinationField: "buyer.email"},
		{SourceField: "shipping.address.city", DestinationField: "city"},
		{SourceField: "status", DestinationField: "status", Conversion: ToUpper},
	}})
	require.NoError(b, err)
	m := message.New([]byte(envelopedOrder))
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := s.mapMessage(m); err != nil {
			b.Fatal(err)
		}
	}
}

// Each byte is put at each place, and each place is an end, so that every branch meets every position in a word.
func TestCheckAgreesWithTheStandardLibrary(t *testing.T) {
	const text = `{"a":[0,-12.5e+3,10.25,true,false,null,{},[ ]], "a long key, é":"tab\t\u00e9 and more","":{"b":7}}`
	agree := func(data []byte) {
		if valid := json.Valid(data) && utf8.Valid(data); valid != (Check(data) == nil) {
			t.Fatalf("%q: valid is %t", data, valid)
		}
	}
	for i := range len(text) {
		agree([]byte(text[:i]))
		agree([]byte(text[:i] + text[i+1:]))
		for b := range 256 {
			agree([]byte(text[:i] + string([]byte{byte(b)}) + text[i+1:]))
			agree([]byte(text[:i] + string([]byte{byte(b)}) + text[i:]))
		}
	}
	for _, nest := range [][2]string{{"[", "]"}, {`{"a":`, "}"}} {
		deepest := strings.Repeat(nest[0], MaxDepth) + "1" + strings.Repeat(nest[1], MaxDepth)
		require.NoError(t, Check([]byte(deepest)))
		assert.ErrorContains(t, Check([]byte("["+deepest+"]")), "nests deeper")
	}
}

func TestClockWritesWhatTimeDoes(t *testing.T) {
	var c clock
	for _, second := range []int64{0, 1_800_000_000, 1_800_000_001} {
		for _, nanoseconds := range []int64{0, 1, 120_000, 500_000_000, 999_999_999} {
			at := time.Unix(second, nanoseconds).In(time.FixedZone("", 3600))
			assert.Equal(t, string(appendTime(nil, at)), string(c.append(nil, at)))
		}
	}
}

func TestResultsShareNoMemory(t *testing.T) {
	r := run{out: []byte("first")}
	first := r.result()
	r.out = append(r.out[:0], "second"...)
	second := r.result()
	assert.Equal(t, "first!", string(append(first, '!')))
	assert.Equal(t, "second", string(second))
}
