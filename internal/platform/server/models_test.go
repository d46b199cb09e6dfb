package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/detect/embedding"
	"github.com/braid-go/braid/internal/platform/detect/explain"
	"github.com/braid-go/braid/internal/platform/detect/model"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/server"
)

func TestAnUnusualEventIsFoundAndExplainedWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	provider := modeltest.NewProvider(t, func(w http.ResponseWriter, r *http.Request, body string) {
		answer := `{"data":[{"index":0,"embedding":[1,0]}]}`
		if strings.Contains(body, "odd") {
			answer = `{"data":[{"index":0,"embedding":[0,1]}],"choices":[{"message":{"content":"An odd note."}}]}`
		}
		modeltest.Say(http.StatusOK, answer)(w, r, body)
	})
	endpoint := model.Endpoint{URL: provider.URL, Model: "small", Key: "s3cret-key"}
	in := start(t, server.Config{Models: server.Models{
		Embedding:   embedding.Config{Enabled: true, Endpoint: endpoint, Threshold: 0.45, Interval: 5 * time.Millisecond, SampleSize: 1},
		Explanation: explain.Config{Provider: explain.OpenAI, Endpoint: endpoint, Rate: 600},
	}})
	in.expect(http.StatusCreated, "POST /api/pipelines", `{"name":"draft","sourceTopic":"events.raw","destinationTopic":"out",
		"fieldMappings":[{"sourceField":"email","destinationField":"email","conversion":"MASK"}]}`)
	in.await(func() bool {
		in.send(`{"note":"usual","email":"ana@example.com"}`)
		return len(provider.Requests()) > 30
	})
	in.await(func() bool {
		in.send(`{"note":"odd","email":"ana@example.com"}`)
		return strings.Contains(in.expect(http.StatusOK, "GET /api/alerts?detectorType=EMBEDDING", ""), "An odd note.")
	})
	in.stop()
	for _, r := range provider.Requests() {
		assert.NotRegexp(t, `email|ana@`, r.Body)
	}
	assert.NotRegexp(t, `s3cret|ana@`, in.log.String())
}

func TestOpenChecksTheModels(t *testing.T) {
	t.Parallel()
	_, err := server.Open(t.Context(), local(t, server.Config{Models: server.Models{Explanation: explain.Config{Provider: "other"}}}))
	require.ErrorContains(t, err, "--detect.explanation.provider")
}
