package detect

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

// afterOdd returns the reports on one odd string in a field, after many that go round the usual ones.
func afterOdd(t *testing.T, name, odd string, usual ...string) []report {
	d := newDetector(Config{MinimumValues: 20}, monday)
	for i := range 300 {
		if d.observe(order(monday, fmt.Sprintf(`{%q:%q}`, name, usual[i%len(usual)]))); i%100 == 99 {
			d = restarted(t, d, monday)
		}
	}
	d.observe(order(monday, fmt.Sprintf(`{%q:%q}`, name, odd)))
	return d.judgeFields(monday)
}

func TestAmountsInStringsAreJudged(t *testing.T) {
	for _, c := range [][]string{
		{"total", "940.00", "20.00"}, {"total", "940", "20"}, {"amountCents", "940", "20"}, {"paid", "940", "20.00"},
		{"paid", "940.00", "20.00", "20.0", "n/a"}, {"paid", "940.00", "0", "0", "0.00", "20.00"},
	} {
		if reports := afterOdd(t, c[0], c[1], c[2:]...); assert.Len(t, reports, 1, c) {
			assert.Equal(t, c[0]+" is 47x its usual value", reports[0].Title)
		}
	}
}

func TestOtherStringsAreNotJudged(t *testing.T) {
	for _, c := range [][]string{
		{"customer", "98765432", "1041", "1007"}, {"postcode", "99950", "1010"}, {"plz", "99084", "10115", "01067"}, {"mobile", "4915112345678", "5550100"},
		{"account", "98765432", "1041", "1007", "1.5"}, {"version", "120.0", "1.2"}, {"versionName", "120.0", "1.2"}, {"os", "120.0", "1.2"},
		{"client", "120.0", "1.2.3", "1.2.4", "1.3"}, {"query", "940.5", "shoes", "hat", "9.5"}, {"orderId", "940.1", "20.1"},
	} {
		assert.Empty(t, afterOdd(t, c[0], c[1], c[2:]...), c)
	}
	for _, odd := range []string{"", "-", "+940", "0940", "940.", ".940", "9e9", "1,299.00", " 940", "940 EUR", "Infinity", "NaN", "0x940", "9_400", "940.1.2"} {
		assert.Empty(t, afterOdd(t, "total", odd, "20.00"), odd)
	}
}

func TestAHiddenAmountInAStringStaysHidden(t *testing.T) {
	reports := afterOdd(t, "salary", "98765.43", "1234.56")
	require.Len(t, reports, 1)
	for _, hiding := range []mapping.Field{{SourceField: "salary", Conversion: mapping.Mask}, {SourceField: "salary", Excluded: true}} {
		f, shown := reports[0].redacted(mapping.NewRedactor([]mapping.Field{hiding}))
		require.True(t, shown)
		assert.Equal(t, "salary has an unusual value", f.Title)
		assert.NotRegexp(t, `\d\d`, fmt.Sprint(f.Description, f.Details, string(f.Sample)))
	}
}

func TestSimulatedLabelsRaiseNothing(t *testing.T) {
	d, random := newDetector(Config{}, monday), rand.New(rand.NewPCG(1, 1))
	for i := range 10 * dayMinutes {
		d.observe(order(monday, object(labels(random, minute(i/5)))))
	}
	assert.Empty(t, d.noted)
}
