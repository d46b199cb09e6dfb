//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

const (
	warehouse = `{
		"name": %q, "description": "Orders, as the warehouse wants them",
		"sourceTopic": "events.raw", "destinationTopic": %q, "eventTypes": [%q],
		"fieldMappings": [
			{"sourceField": "orderId", "destinationField": "fulfillmentId"},
			{"sourceField": "total", "destinationField": "amount", "conversion": "TO_DOUBLE"},
			{"sourceField": "currency", "destinationField": "currency"},
			{"sourceField": "customer.city", "destinationField": "shipping.city"},
			{"sourceField": "customer.country", "destinationField": "shipping.countryCode", "conversion": "TO_UPPER"},
			{"sourceField": "debug", "destinationField": "debug", "excluded": true}
		]}`
	order = `{"orderId":5001,"total":"129.99","currency":"EUR","customer":{"city":"Helsinki","country":"fi"},"debug":true}`
)

type object = map[string]any

// flow is a deployed pipeline whose name is also that of its destination and of its events' type.
type flow string

func deploy(api platformtest.Client) flow {
	f := flow(kafkatest.Name("orders"))
	platformtest.Expect[object](api, http.StatusCreated, "POST /api/pipelines", fmt.Sprintf(warehouse, f, f, f))
	platformtest.Expect[object](api, http.StatusOK, f.route("POST", "/versions/1/deploy"), "")
	return f
}

func (f flow) route(method, rest string) string {
	return fmt.Sprintf("%s /api/pipelines/%s%s", method, f, rest)
}

func (f flow) event(payload string) string {
	return fmt.Sprintf(`{"type": %q, "source": "order-service", "payload": %s}`, f, payload)
}

func TestQuickStart(t *testing.T) {
	kcat, err := exec.LookPath("kcat")
	if err != nil {
		t.Skip("kcat is not installed")
	}
	eachPlatform(t, func(t *testing.T, instances []*instance) {
		first, last := instances[0], instances[len(instances)-1]
		f := deploy(first.client())
		sent := platformtest.Expect[envelope.Event](last.client(), http.StatusAccepted, "POST /api/events", f.event(order))

		first.kafka().Await(string(f), 1)
		output, err := exec.CommandContext(t.Context(), kcat, "-b", first.brokers, "-C", "-t", string(f), "-e", "-q").Output()
		require.NoError(t, err)
		var got envelope.Event
		require.NoError(t, json.Unmarshal(output, &got))
		assert.Equal(t, sent.ID, got.ID)
		assert.Equal(t, envelope.Processed, got.Status)
		assert.JSONEq(t, `{"fulfillmentId":5001,"amount":129.99,"currency":"EUR","shipping":{"city":"Helsinki","countryCode":"FI"}}`, string(got.Payload))

		await(t, "the archive has the outcome", func() bool {
			answer := first.client().Do("GET /api/events/"+sent.ID, "")
			return answer.Status == http.StatusOK && json.Unmarshal([]byte(answer.Body), &got) == nil && got.Status == envelope.Processed
		})
		assert.JSONEq(t, order, string(got.Payload), "the original is kept")
		assert.Contains(t, first.client().Do("GET /metrics", "").Body, `braid_pipeline_ready{pipeline="`+string(f))
	})
}
