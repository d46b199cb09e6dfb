package embedding

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// maxDimensions is the most that pgvector stores.
const maxDimensions = 16000

type vector []float32

func (v vector) dot(w vector) (sum float64) {
	for i := range v {
		sum += float64(v[i]) * float64(w[i])
	}
	return sum
}

func (v vector) length() float64 { return math.Sqrt(v.dot(v)) }

// distance is the cosine distance: 0 for the same direction, and 2 for the opposite one.
func (v vector) distance(w vector) float64 { return 1 - v.dot(w)/(v.length()*w.length()) }

// vectorsOf returns a vector of length 1 for each text. It asks only for what all providers take.
func vectorsOf(ctx context.Context, endpoint model.Endpoint, texts []string) ([]vector, error) {
	var answer struct {
		Data []struct {
			Index     int
			Embedding vector
		}
	}
	if err := endpoint.Post(ctx, "embeddings", map[string]any{"model": endpoint.Model, "input": texts}, &answer); err != nil {
		return nil, err
	}
	if len(answer.Data) != len(texts) {
		return nil, fmt.Errorf("the provider has given %d embeddings for %d texts", len(answer.Data), len(texts))
	}
	vectors := make([]vector, len(texts))
	for _, d := range answer.Data {
		v, length := d.Embedding, d.Embedding.length()
		switch {
		case d.Index < 0 || d.Index >= len(vectors) || vectors[d.Index] != nil:
			return nil, errors.New("the provider has numbered its embeddings wrongly")
		case length == 0 || len(v) > maxDimensions || len(v) != len(answer.Data[0].Embedding):
			return nil, errors.New("the provider has given an embedding that is zero, too long or of another size than the rest")
		}
		for i := range v {
			v[i] = float32(float64(v[i]) / length)
		}
		vectors[d.Index] = v
	}
	return vectors, nil
}
