package mapping

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

// A mapper appends the mapped form of the JSON document src to dst.
type mapper func(dst, src []byte) ([]byte, error)

const want = `{"id":"ord-2041-77813","total":1249.5,"buyer":{"email":"ada@example.com"},"city":"Lisbon","status":"SHIPPED"}`

// order puts mapped fields on both sides of the items, which are dropped.
func order(items int) []byte {
	lines := make([]string, items)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"sku":"SKU-%05d","name":"Walnut desk tray","qty":%d,"price":24.99,"gift":false}`, i, i%7+1)
	}
	return []byte(`{"orderId":"ord-2041-77813","createdAt":"2026-03-14T09:26:53Z","amount":"1249.50","currency":"EUR",` +
		`"customer":{"id":90412,"name":"Ada Byron","email":"ada@example.com"},"items":[` + strings.Join(lines, ",") +
		`],"shipping":{"method":"express","address":{"street":"12 Rua Augusta","city":"Lisbon","zip":"1100-053"}},"status":"shipped","note":null}`)
}

func newBraid(tb testing.TB) mapper {
	m, err := mapping.Compile([]mapping.Field{
		{SourceField: "orderId", DestinationField: "id"},
		{SourceField: "amount", DestinationField: "total", Conversion: mapping.ToDouble},
		{SourceField: "customer.email", DestinationField: "buyer.email"},
		{SourceField: "shipping.address.city", DestinationField: "city"},
		{SourceField: "status", DestinationField: "status", Conversion: mapping.ToUpper},
	})
	require.NoError(tb, err)
	return m.Append
}

func newBloblang(tb testing.TB) mapper {
	exec, err := bloblang.Parse(`
root.id = this.orderId
root.total = this.amount.number()
root.buyer.email = this.customer.email
root.city = this.shipping.address.city
root.status = this.status.uppercase()`)
	require.NoError(tb, err)
	return func(_, src []byte) ([]byte, error) {
		msg, err := service.NewMessage(src).BloblangQuery(exec)
		if err != nil {
			return nil, err
		}
		return msg.AsBytes()
	}
}

func BenchmarkMap(b *testing.B) {
	for _, size := range []struct{ bytes, items int }{{400, 1}, {10000, 120}} {
		src := order(size.items)
		for _, peer := range []struct {
			name string
			make func(testing.TB) mapper
		}{{"braid", newBraid}, {"bloblang", newBloblang}, {"hand", newHand}} {
			b.Run(fmt.Sprintf("size=%d/peer=%s", size.bytes, peer.name), func(b *testing.B) {
				f := peer.make(b)
				_, err := f(nil, []byte(strings.Replace(string(src), "24.99", "24.", 1)))
				require.Error(b, err, "bad JSON is refused even in a dropped field")
				b.ReportAllocs()
				b.SetBytes(int64(len(src)))
				var out []byte
				for b.Loop() {
					if out, err = f(out[:0], src); err != nil {
						b.Fatal(err)
					}
				}
				require.JSONEq(b, want, string(out))
			})
		}
	}
}
