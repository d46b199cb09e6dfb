package mapping_test

import (
	"fmt"
	"log"

	"github.com/braid-go/braid/mapping"
)

func Example() {
	d, err := mapping.ParseDefinition([]byte(`
fieldMappings:
  - {sourceField: total, destinationField: amount, conversion: TO_DOUBLE}
  - {sourceField: card, destinationField: paid.card, conversion: MASK}
`))
	if err != nil {
		log.Fatal(err)
	}
	m, err := mapping.Compile(d.FieldMappings)
	if err != nil {
		log.Fatal(err)
	}
	out, err := m.Append(nil, []byte(`{"total": "49.90", "card": "4111-1112", "note": "dropped"}`))
	fmt.Println(string(out), err)
	// Output: {"amount":49.9,"paid":{"card":"4*******2"}} <nil>
}

func ExampleSchema() {
	var s mapping.Schema
	for _, sample := range []string{`{"items":[{"n":1},{"n":null}],"a.b":1}`, `{"items":[{"n":2.5}],"a.b":"x"}`} {
		if err := s.Add([]byte(sample)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(s.Fields()["items[*].n"], s.Fields()[`["a.b"]`])
	// Output: {items[*].n number 2} {["a.b"] mixed 2}
}

func ExampleWalk() {
	_ = mapping.Walk([]byte(`{"a":[1]}`), func(path, kind string, raw []byte) { fmt.Println(path, kind, string(raw)) })
	// Output:
	// a array [1]
	// a[*] integer 1
}

func ExampleRedactor() {
	r := mapping.NewRedactor([]mapping.Field{
		{SourceField: "users[0].password", Excluded: true},
		{SourceField: "card", DestinationField: "card", Conversion: mapping.Mask},
	})
	out, _ := r.Apply([]byte(`{"users":[{"name":"Ada","password":"x"}],"card":"4112"}`))
	fmt.Println(string(out), r.Hides("users[*].password"), r.Hides("users[*].name"))
	// Output: {"users":[{"name":"Ada"}],"card":"4**2"} true false
}
