package demo

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrafficIsBoundedAndItsTroublesAreRare(t *testing.T) {
	s := newShop(1, 0)
	var bad, outliers, firstDrift int
	for batch := 1; batch <= 3*driftEvery; batch++ {
		events := s.next()
		require.LessOrEqual(t, len(events), 6)
		for _, e := range events {
			if total, ok := e.Payload["total"].(string); ok {
				if _, err := strconv.ParseFloat(total, 64); err != nil {
					bad++
				}
			}
			if amount, ok := e.Payload["amount"].(json.Number); ok && len(amount) > len("999.99") {
				outliers++
			}
			if e.Payload["riskScore"] != nil && firstDrift == 0 {
				firstDrift = batch
			}
		}
	}
	assert.Equal(t, []int{14, 6, driftEvery}, []int{bad, outliers, firstDrift})
}
