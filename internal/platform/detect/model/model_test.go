package model_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/detect/model"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/mapping"
)

func TestTextLeavesOutWhatIsHidden(t *testing.T) {
	secrets := mapping.NewRedactor([]mapping.Field{
		{SourceField: "email", Conversion: mapping.Mask}, {SourceField: "cards", Excluded: true}, {SourceField: "items[0].pin", Excluded: true},
	})
	payload := `{"id":1,"em\u0061il":"ana@example.com","cards":{"4111":true},"items":[{"pin":7,"name":"lamp"}],"id2":null}`
	assert.Equal(t, "id: 1\nitems[*].name: \"lamp\"\nid2: null\n", model.Text([]byte(payload), secrets, 100))
	assert.Empty(t, model.Text([]byte(`{"id":1,"email":"ana`), secrets, 100))
	assert.Equal(t, `a: "é`, model.Text([]byte(`{"a":"ééé"}`), secrets, 7))
	assert.Contains(t, model.Text([]byte(`{"a":"`+strings.Repeat("x", 5000)+`","b":2}`), secrets, 1000), "b: 2")
}

func TestPostFindsTheOperation(t *testing.T) {
	for base, want := range map[string]string{
		"": "/v1/embeddings", "/": "/v1/embeddings", "/v1/": "/v1/embeddings", "/v1/embeddings": "/v1/embeddings", "/ai/v2": "/ai/v2/embeddings",
	} {
		p := modeltest.NewProvider(t, modeltest.Say(200, "{}"))
		require.NoError(t, model.Endpoint{URL: p.URL + base}.Post(t.Context(), "embeddings", nil, new(any)))
		assert.Equal(t, want, p.Requests()[0].Path)
		assert.NotContains(t, p.Requests()[0].Header, "Authorization")
	}
}

func TestPostRefusesAnEndlessAnswer(t *testing.T) {
	p := modeltest.NewProvider(t, modeltest.Say(200, `"`+strings.Repeat("x", 17<<20)+`"`))
	assert.Error(t, model.Endpoint{URL: p.URL}.Post(t.Context(), "embeddings", nil, new(any)))
}

func TestCheckQuotesNoURL(t *testing.T) {
	for _, url := range []string{"", "s3cret", "ftp://s3cret", "http://a:s3cret@models.test", "http://models.test?key=s3cret", "http://%s3cret"} {
		err := model.Endpoint{URL: url, Model: "m"}.Check("--x")
		require.ErrorContains(t, err, "--x.url", url)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestServiceOutlivesFailuresAndAbandonsAHungCall(t *testing.T) {
	hung := make(chan struct{})
	p := modeltest.NewProvider(t, nil)
	p.Set(func(w http.ResponseWriter, r *http.Request, body string) {
		if len(p.Requests()) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		close(hung)
		modeltest.Hang(w, r, body)
	})
	s := model.NewService("call", time.Millisecond, func(ctx context.Context) error {
		return model.Endpoint{URL: p.URL, Timeout: time.Hour}.Post(ctx, "embeddings", nil, new(any))
	}, platformtest.Logger(t))
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		<-hung
		stop()
	}()
	require.NoError(t, s.Run(ctx))
	assert.Len(t, p.Requests(), 3)
	assert.Contains(t, s.Pipelines(), "call")
}
