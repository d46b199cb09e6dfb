package rabbitmq

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuorumQueuesHaveNoDeliveryLimit(t *testing.T) {
	q := Queue{Name: "q", Quorum: true}
	assert.NotContains(t, q.arguments("3.10.8"), argDeliveryLimit)
	assert.Equal(t, int32(-1), q.arguments("4.1.0")[argDeliveryLimit])
	assert.NotContains(t, Queue{Name: "q"}.arguments("4.1.0"), argDeliveryLimit)
}
