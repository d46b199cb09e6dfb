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

// reply is the answer to a request for embeddings.
type reply struct {
	Data []struct {
		Index     *int // Gemini leaves it out.
		Embedding vector
	}
}

// vectorsOf returns a vector of length 1 for each text. It asks only for what all providers take.
func vectorsOf(ctx context.Context, endpoint model.Endpoint, texts []string) ([]vector, error) {
	var answer reply
	if err := endpoint.Post(ctx, "embeddings", map[string]any{"model": endpoint.Model, "input": texts}, &answer); err != nil {
		return nil, err
	}
	return answer.vectors(len(texts))
}

func (a reply) vectors(texts int) ([]vector, error) {
	if len(a.Data) != texts {
		return nil, fmt.Errorf("the provider has given %d embeddings for %d texts", len(a.Data), texts)
	}
	vectors := make([]vector, texts)
	for place, d := range a.Data {
		if d.Index != nil {
			place = *d.Index
		}
		v, length := d.Embedding, d.Embedding.length()
		switch {
		case place < 0 || place >= len(vectors) || vectors[place] != nil:
			return nil, errors.New("the provider has numbered its embeddings wrongly")
		case length == 0 || len(v) > maxDimensions || len(v) != len(a.Data[0].Embedding):
			return nil, errors.New("the provider has given an embedding that is zero, too long or of another size than the rest")
		}
		for i := range v {
			v[i] = float32(float64(v[i]) / length)
		}
		vectors[place] = v
	}
	return vectors, nil
}
