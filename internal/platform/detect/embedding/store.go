package embedding

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
)

const (
	// baselineSize is how many vectors are kept of a type: the newest.
	baselineSize = 500
	// maxBaselines is how many types have vectors when a check begins.
	maxBaselines = 2 * maxTypes
	// retention is how long a vector is kept, so that types which have ceased leave nothing.
	retention = 30 * 24 * time.Hour
)

//go:embed migrations
var migrations embed.FS

// store is the baselines of one model: in pgvector on PostgreSQL, and in blobs on SQLite.
type store struct {
	db    *database.DB
	model string
}

func openStore(ctx context.Context, db *database.DB, model string) (store, error) {
	if db.IsPostgres() {
		if err := requirePgvector(ctx, db); err != nil {
			return store{}, err
		}
	}
	return store{db, model}, db.Migrate(ctx, "embeddings", migrations)
}

func requirePgvector(ctx context.Context, db *database.DB) error {
	// This may fail for want of a right or in a race with another instance, and the type be there all the same.
	_, cause := db.Do(ctx, "CREATE EXTENSION IF NOT EXISTS vector")
	found, err := database.Values[bool](ctx, db, "SELECT to_regtype('vector') IS NOT NULL")
	if err != nil || found[0] {
		return err
	}
	return errors.Join(errors.New("--detect.embedding.enabled needs the pgvector extension on PostgreSQL: "+
		"install it on the server, and run CREATE EXTENSION vector as a superuser, in a schema of the search path"), cause)
}

// typeKey stands for a type, whose name may be too long for an index.
func typeKey(eventType string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(eventType))) }

// baseline is the mean of a type's vectors, and their number.
type baseline struct {
	centre vector
	size   int
}

func (s store) baseline(ctx context.Context, eventType string, dimensions int) (baseline, error) {
	const rows = " FROM braid_embeddings WHERE type_key = ? AND model = ? AND dimensions = ?"
	args := []any{typeKey(eventType), s.model, dimensions}
	if s.db.IsPostgres() {
		var centre []byte
		size, err := database.List(ctx, s.db, func(n *int) []any { return []any{n, &centre} },
			"SELECT COUNT(*), COALESCE(AVG(embedding)::text, '[]')"+rows, args...)
		if err != nil {
			return baseline{}, err
		}
		b := baseline{size: size[0]}
		return b, json.Unmarshal(centre, &b.centre)
	}
	blobs, err := database.Values[[]byte](ctx, s.db, "SELECT embedding"+rows, args...)
	b, v := baseline{make(vector, dimensions), len(blobs)}, make([]float32, dimensions)
	for _, blob := range blobs {
		if _, err := binary.Decode(blob, binary.LittleEndian, v); err != nil {
			return b, err
		}
		for i, x := range v {
			b.centre[i] += x / float32(b.size)
		}
	}
	return b, err
}

// add puts vectors of one size in a type's baseline. It drops the oldest ones, and those of another model or size.
func (s store) add(ctx context.Context, eventType string, vectors []vector) error {
	key, dimensions := typeKey(eventType), len(vectors[0])
	return s.db.Transact(ctx, func(ctx context.Context) error {
		for _, v := range vectors {
			value, err := s.encode(v)
			if err != nil {
				return err
			}
			if _, err := s.db.Do(ctx, "INSERT INTO braid_embeddings (type_key, model, dimensions, created_at, embedding) VALUES (?, ?, ?, ?, ?)",
				key, s.model, dimensions, time.Now().UnixMicro(), value); err != nil {
				return err
			}
		}
		_, err := s.db.Do(ctx, `DELETE FROM braid_embeddings WHERE type_key = ? AND id NOT IN
			(SELECT id FROM braid_embeddings WHERE type_key = ? AND model = ? AND dimensions = ? ORDER BY id DESC LIMIT ?)`,
			key, key, s.model, dimensions, baselineSize)
		return err
	})
}

func (s store) encode(v vector) (any, error) {
	if s.db.IsPostgres() {
		text, err := json.Marshal(v) // which is pgvector's text form too
		return string(text), err
	}
	return binary.Append(nil, binary.LittleEndian, []float32(v))
}

// expire drops old vectors, and of too many types those that have the fewest, so that a flood of new names displaces only its like.
func (s store) expire(ctx context.Context, now time.Time) error {
	if _, err := s.db.Do(ctx, "DELETE FROM braid_embeddings WHERE created_at < ?", now.Add(-retention).UnixMicro()); err != nil {
		return err
	}
	_, err := s.db.Do(ctx, `DELETE FROM braid_embeddings WHERE type_key NOT IN
		(SELECT type_key FROM braid_embeddings GROUP BY type_key ORDER BY COUNT(*) DESC, MAX(id) DESC LIMIT ?)`, maxBaselines)
	return err
}
