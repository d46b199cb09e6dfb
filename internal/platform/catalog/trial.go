package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

const (
	// maxPreviews is how many payloads a preview takes.
	maxPreviews = 20
	// maxPreviewBytes limits its request, and also its outputs, since mappings can copy a value a thousand times.
	maxPreviewBytes = 8 << 20
)

// PreviewRequest is mappings that need not be saved, and payloads to try them on.
type PreviewRequest struct {
	FieldMappings []mapping.Field   `json:"fieldMappings"`
	Payloads      []json.RawMessage `json:"payloads" maxItems:"20"`
}

// Preview is what the mappings make of the payloads. If they are invalid it has no results.
type Preview struct {
	DefinitionErrors []MappingFault  `json:"definitionErrors" nullable:"false"`
	Results          []PreviewResult `json:"results" nullable:"false"`
}

// PreviewResult is the output for one payload, or every reason why there is none.
type PreviewResult struct {
	Output json.RawMessage `json:"output,omitempty"`
	Errors []MappingFault  `json:"errors" nullable:"false"`
}

// MappingFault is a [mapping.Error].
type MappingFault struct {
	Field   string `json:"field"`
	Mapping int    `json:"mapping"`
	Reason  string `json:"reason"`
}

func (c *Catalog) registerTrials(api *web.API) {
	web.Handle(api, web.Operation{Route: "POST /api/pipelines/{name}/test", ID: "testPipeline", Summary: "Map a bare payload, and publish nothing", Body: map[string]any{}},
		func(ctx context.Context, in *struct {
			Name    string `path:"name"`
			Version int    `query:"version" minimum:"1" doc:"The default is the latest"`
			RawBody []byte
		},
		) (json.RawMessage, error) {
			return c.try(ctx, in.Name, in.Version, in.RawBody)
		})

	web.Handle(api, web.Operation{Route: "POST /api/preview", ID: "previewMappings", Summary: "Try mappings that are not saved", Body: PreviewRequest{}, MaxBytes: maxPreviewBytes},
		func(_ context.Context, in *withBody) (Preview, error) { return preview(in.RawBody) })
}

func (c *Catalog) try(ctx context.Context, name string, number int, payload []byte) (json.RawMessage, error) {
	e, err := c.get(ctx, name)
	if err != nil {
		return nil, err
	}
	v := e.latest()
	if number != 0 {
		if v, err = e.version(number); err != nil {
			return nil, err
		}
	}
	if !json.Valid(payload) {
		return nil, web.Problem(http.StatusBadRequest, "body", "the payload is not JSON")
	}
	mapper, err := mapping.Compile(v.FieldMappings)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, err)
	}
	output, err := mapper.Append(nil, payload)
	if err != nil {
		return nil, refusal(http.StatusUnprocessableEntity, err)
	}
	return output, nil
}

func preview(body []byte) (Preview, error) {
	p := Preview{DefinitionErrors: []MappingFault{}, Results: []PreviewResult{}}
	var request struct {
		FieldMappings json.RawMessage
		Payloads      [maxPreviews + 1]json.RawMessage // Any more are read past, and take no memory.
	}
	if json.Unmarshal(body, &request) != nil {
		return p, web.Problem(http.StatusBadRequest, "body", "the body must be a JSON object with the arrays fieldMappings and payloads")
	}
	if request.Payloads[maxPreviews] != nil {
		return p, web.Problem(http.StatusBadRequest, "payloads", fmt.Sprintf("a preview takes at most %d payloads", maxPreviews))
	}
	mapper, err := compileUnsaved(request.FieldMappings)
	if err != nil {
		p.DefinitionErrors = faults(err)
		return p, nil
	}
	size := 0
	for _, payload := range request.Payloads {
		if payload == nil {
			break
		}
		result := PreviewResult{Errors: []MappingFault{}}
		if output, err := mapper.Append(nil, payload); err == nil {
			result.Output = output
		} else {
			for _, e := range mapper.Explain(payload) {
				result.Errors = append(result.Errors, faults(e)...)
			}
		}
		if size += len(result.Output); size > maxPreviewBytes {
			return p, web.Problem(http.StatusRequestEntityTooLarge, "payloads", fmt.Sprintf("the outputs of a preview have at most %d bytes", maxPreviewBytes))
		}
		p.Results = append(p.Results, result)
	}
	return p, nil
}

// compileUnsaved reads mappings as part of a definition, so that a preview refuses what a save would.
func compileUnsaved(fields json.RawMessage) (*mapping.Mapper, error) {
	body, err := encode(map[string]any{"name": "preview", "sourceTopic": "in", "destinationTopic": "out", "fieldMappings": fields})
	if err != nil {
		return nil, err
	}
	d, err := mapping.ParseDefinition(body)
	if err != nil {
		return nil, err
	}
	return mapping.Compile(d.FieldMappings)
}

// faults lists the errors that err joins, or else err.
func faults(err error) (list []MappingFault) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			list = append(list, faults(err)...)
		}
		return list
	}
	if e, ok := errors.AsType[*mapping.Error](err); ok {
		return []MappingFault{{e.Field, e.Mapping, e.Reason}}
	}
	return []MappingFault{{Mapping: -1, Reason: err.Error()}}
}
