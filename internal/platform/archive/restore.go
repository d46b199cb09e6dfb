package archive

import (
	"context"

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// restore returns the whole dead letter that a stub stands for, and any other record as it is.
// A stub stays one if its origin is gone, or is not a topic that the archive reads for the pipeline.
func (a *Archive) restore(ctx context.Context, r *routes, record message.Record) (message.Record, error) {
	if _, stub := record.Headers.Get(envelope.HeaderStub); !stub {
		return record, nil
	}
	origin := parseOrigin(header(record, topology.HeaderOrigin), message.Origin{})
	if !r.inputs[route{header(record, envelope.HeaderPipeline), origin.Topic}] {
		return record, nil
	}
	original, err := a.cluster.Fetch(ctx, origin)
	if original == nil {
		return record, err
	}
	headers := original.Headers
	for _, h := range record.Headers {
		headers = append(headers.Without(h.Key), h)
	}
	record.Key, record.Value, record.Headers = original.Key, original.Value, headers
	return record, nil
}
