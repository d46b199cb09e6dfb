// Package schemas is the part of a schema-registry codec that is the same for
// every format: the requests, the caches and the framing.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/braid-go/braid/ack"
)

// maxReferences bounds the requests that one schema can cause.
const maxReferences = 1000

// Client makes a registry's requests. Its errors are marked permanent or unavailable.
type Client struct {
	servers   []*sr.Client
	subject   func(topic, name string) string
	register  bool
	cacheSize int
}

// NewClient returns a client. cacheSize must be positive.
func NewClient(servers []*sr.Client, subject func(topic, name string) string, register bool, cacheSize int) *Client {
	return &Client{servers, subject, register, cacheSize}
}

// ask returns the answer of the first server that is not unavailable, or else the errors of all.
func ask[T any](c *Client, request func(*sr.Client) (T, error)) (answer T, err error) {
	var outages []error
	for _, server := range c.servers {
		if answer, err = request(server); !ack.IsUnavailable(err) {
			return answer, err
		}
		outages = append(outages, err)
	}
	return answer, ack.Unavailable(errors.Join(outages...))
}

// Find returns the id and version of a schema under a subject, and registers it
// if it is missing and the client may. Looking first lets an account with no
// right to write use what is there.
func (c *Client) Find(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
	if subject == "" || subject == "." || subject == ".." {
		return sr.SubjectSchema{}, ack.Permanent(fmt.Errorf("schema registry: %q is not a valid subject", subject))
	}
	return ask(c, func(server *sr.Client) (sr.SubjectSchema, error) { return c.findAt(ctx, server, subject, schema) })
}

func (c *Client) findAt(ctx context.Context, server *sr.Client, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
	found, err := server.LookupSchema(ctx, subject, schema)
	if isMissing(err) {
		if !c.register {
			return found, ack.Permanent(fmt.Errorf("schema registry: the schema is not registered under subject %q: register it, or set Config.Register", subject))
		}
		if _, err = server.RegisterSchema(ctx, subject, schema, -1, -1); err == nil {
			if found, err = server.LookupSchema(ctx, subject, schema); isMissing(err) {
				return found, ack.Unavailable(fmt.Errorf("schema registry: subject %q does not show its new schema yet", subject))
			}
		}
	}
	if err == nil && found.Schema.Schema == "" {
		err = errNoSchema
	}
	return found, classify(fmt.Sprintf("subject %q", subject), err)
}

// References returns the texts of all that a schema refers to, each after those
// that it refers to itself.
func (c *Client) References(ctx context.Context, schema sr.Schema) (texts []string, err error) {
	seen := map[sr.SchemaReference]bool{}
	var visit func(sr.Schema) error
	visit = func(schema sr.Schema) error {
		for _, ref := range schema.References {
			if ref.Name = ""; seen[ref] {
				continue
			}
			if seen[ref] = true; len(seen) > maxReferences {
				return ack.Permanent(fmt.Errorf("schema registry: a schema has more than %d references", maxReferences))
			}
			found, err := c.byVersion(ctx, ref)
			if err != nil {
				return err
			}
			if err := visit(found); err != nil {
				return err
			}
			texts = append(texts, found.Schema)
		}
		return nil
	}
	err = visit(schema)
	return texts, err
}

// byVersion also finds a deleted version, which still describes the records that were written with it.
func (c *Client) byVersion(ctx context.Context, ref sr.SchemaReference) (sr.Schema, error) {
	return c.fetch(fmt.Sprintf("version %d of subject %q", ref.Version, ref.Subject), func(server *sr.Client) (sr.Schema, error) {
		found, err := server.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
		return found.Schema, err
	})
}

func (c *Client) byID(ctx context.Context, id int) (sr.Schema, error) {
	return c.fetch(fmt.Sprintf("schema id %d", id), func(server *sr.Client) (sr.Schema, error) { return server.SchemaByID(ctx, id) })
}

func (c *Client) fetch(what string, request func(*sr.Client) (sr.Schema, error)) (sr.Schema, error) {
	return ask(c, func(server *sr.Client) (sr.Schema, error) {
		schema, err := request(server)
		if err == nil && schema.Schema == "" {
			err = errNoSchema
		}
		return schema, classify(what, err)
	})
}

var errNoSchema = errors.New("the answer holds no schema: check the URL")

// isMissing reports whether the registry itself says that it has no such thing.
// A 404 without one of these codes comes from a proxy or a wrong URL.
func isMissing(err error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	if !ok || answer.StatusCode != http.StatusNotFound {
		return false
	}
	code := answer.SchemaError()
	return code == sr.ErrSubjectNotFound || code == sr.ErrVersionNotFound || code == sr.ErrSchemaNotFound
}

// classify marks an error as permanent only if it is the registry's verdict on a
// schema. No other answer's body is quoted, since it may echo the credentials.
func classify(what string, err error) error {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		return ack.Unavailable(fmt.Errorf("schema registry: %s: %w", what, err))
	case isMissing(err):
		return ack.Permanent(fmt.Errorf("schema registry: %s is unknown", what))
	case answer.ErrorCode != 0 && (answer.StatusCode == http.StatusConflict || answer.StatusCode == http.StatusUnprocessableEntity):
		return ack.Permanent(fmt.Errorf("schema registry: %s: refused with code %d: %.500s", what, answer.ErrorCode, answer.Message))
	}
	return ack.Unavailable(fmt.Errorf("schema registry: %s: %s answered %d %s", what, answer.URL, answer.StatusCode, http.StatusText(answer.StatusCode)))
}
