package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

// schemaSamples is how many records a topic's schema is discovered from.
const schemaSamples = 100

// Register adds the operations on topics.
func (c *Cluster) Register(api *web.API) {
	web.Handle(api, web.Operation{Route: "GET /api/topics", ID: "listTopics", Summary: "List the topics"},
		func(ctx context.Context, _ *web.Nothing) ([]string, error) { return c.Topics(ctx) })

	web.Handle(api, web.Operation{Route: "POST /api/topics", ID: "createTopic", Summary: "Create a topic, unless it exists"},
		func(ctx context.Context, in *struct{ Body TopicRequest }) (Topic, error) {
			return c.createTopic(ctx, in.Body)
		})

	web.Handle(api, web.Operation{Route: "GET /api/topics/{topic}/sample", ID: "sampleTopic", Summary: "Read a topic's latest JSON records, oldest first, up to 8 MiB", Large: true},
		func(ctx context.Context, in *struct {
			Topic string `path:"topic"`
			Count int    `query:"count" default:"5" minimum:"1" maximum:"100"`
		},
		) ([]json.RawMessage, error) {
			return c.sampleExisting(ctx, in.Topic, in.Count)
		})

	web.Handle(api, web.Operation{Route: "GET /api/topics/{topic}/schema", ID: "discoverSchema", Summary: "Discover the fields of a topic's latest payloads", Large: true},
		func(ctx context.Context, in *struct {
			Topic    string   `path:"topic"`
			Envelope bool     `query:"envelope" default:"true" doc:"Look inside the records that have an envelope"`
			Types    []string `query:"type,explode" doc:"Look only at events of this type. Repeat it for several"`
		},
		) (map[string]mapping.FieldSchema, error) {
			samples, err := c.sampleExisting(ctx, in.Topic, schemaSamples)
			var schema mapping.Schema
			for _, sample := range samples {
				var e struct {
					ID, Type string
					Payload  json.RawMessage
				}
				if in.Envelope && json.Unmarshal(sample, &e) == nil && e.ID != "" && e.Payload != nil {
					sample = e.Payload
				}
				if len(in.Types) == 0 || slices.Contains(in.Types, e.Type) {
					_ = schema.Add(sample) // One that is past a limit could not be mapped either.
				}
			}
			return schema.Fields(), err
		})
}

func (c *Cluster) sampleExisting(ctx context.Context, topic string, count int) ([]json.RawMessage, error) {
	if exists, err := c.Has(ctx, topic); err != nil {
		return nil, err
	} else if !exists {
		return nil, web.Problem(http.StatusNotFound, "topic", fmt.Sprintf("there is no topic %q", topic))
	}
	return c.Sample(ctx, topic, count)
}
