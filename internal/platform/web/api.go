// Package web is what the platform's HTTP operations share: their declaration, errors, pages and guards.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/pipeline"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
)

// API is the operations of one server.
type API struct {
	// Mux takes handlers that are no part of the OpenAPI document.
	Mux  *http.ServeMux
	huma huma.API
	log  *slog.Logger
	// large has the places of the operations with large answers.
	large *semaphore.Weighted
}

func init() {
	// A request that does not fit its schema is a bad one. 422 is for a payload that cannot be mapped.
	huma.NewErrorWithContext = func(_ huma.Context, status int, message string, errs ...error) huma.StatusError {
		if status == http.StatusUnprocessableEntity {
			status = http.StatusBadRequest
		}
		if errors.Is(errors.Join(errs...), ErrBusy) {
			return huma.NewError(http.StatusServiceUnavailable, ErrBusy.Error())
		}
		return huma.NewError(status, message, errs...)
	}
}

// NewAPI returns an API that serves its OpenAPI document and its docs page.
func NewAPI(version string, log *slog.Logger) *API {
	config := huma.DefaultConfig("Braid", version)
	config.DocsPath, config.SchemasPath, config.CreateHooks, config.RejectUnknownQueryParameters = "", "", nil, true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Security = []map[string][]string{{"token": {}}, {}}
	a := &API{Mux: http.NewServeMux(), log: log, large: semaphore.NewWeighted(maxLarge)}
	a.huma = humago.New(a.Mux, config)
	a.serveDocs()
	a.Mux.HandleFunc(anyOperation, a.unknown)
	return a
}

// schemaName keeps the types of package pipeline and those below it, such as Health, apart from the platform's.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasPrefix(t.PkgPath(), reflect.TypeFor[pipeline.Health]().PkgPath()) {
		return "Pipeline" + name
	}
	return name
}

// anyOperation is the pattern that takes what no operation does.
const anyOperation = "/api/"

// unknown answers 405 if the path has operations of other methods, and otherwise 404.
func (a *API) unknown(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := a.Mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != anyOperation {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		WriteProblem(w, http.StatusNotFound, "there is no such operation, or this instance lacks its role: see /docs")
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	WriteProblem(w, http.StatusMethodNotAllowed, "on this instance, the path takes only "+strings.Join(allowed, ", "))
}

// Huma is for an operation that [Handle] does not suit.
func (a *API) Huma() huma.API { return a.huma }

// Operation describes a request.
type Operation struct {
	// Route is a method and a path, as in "GET /api/topics/{topic}".
	Route   string
	ID      string
	Summary string
	// Status is that of a success. The default is 200, or 204 if the answer is [Nothing].
	Status int
	// Body is a value of the type that an input holds as JSON, for the document. The operation checks it itself.
	Body any
	// MaxBytes limits the body. The default is 1 MiB.
	MaxBytes int64
	// Large marks an operation that can hold tens of MiB. Only a few run at once.
	Large bool
}

func (op Operation) declaration() huma.Operation {
	method, path, _ := strings.Cut(op.Route, " ")
	group, _, _ := strings.Cut(strings.TrimPrefix(path, "/api/"), "/")
	return huma.Operation{
		Method: method, Path: path, OperationID: op.ID, Summary: op.Summary, Tags: []string{group}, DefaultStatus: op.Status,
		MaxBodyBytes: cmp.Or(op.MaxBytes, 1<<20), BodyReadTimeout: bodyTimeout, SkipValidateBody: op.Body != nil,
	}
}

// content describes a body that holds a type, for the document.
func (a *API) content(mediaType string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: a.huma.OpenAPI().Components.Schemas.Schema(t, true, "")}}
}

// Nothing is the input of an operation with no parameter, or the answer of one with no body.
type Nothing struct{}

// Tagged is an answer that is sent with an ETag header.
type Tagged interface{ EntityTag() string }

type taggedAnswer[Out any] struct {
	ETag string `header:"ETag"`
	Body Out
}

// Handle adds an operation. In declares its parameters as huma does. An error from
// [Problem] is the answer, one that is unavailable gives 503, and any other gives 500.
func Handle[In, Out any](a *API, op Operation, handler func(context.Context, *In) (Out, error)) {
	o := op.declaration()
	if op.Large {
		o.Middlewares = huma.Middlewares{a.takeTurn}
	}
	call := func(ctx context.Context, in *In) (Out, error) {
		out, err := handler(ctx, in)
		return out, a.problem(ctx, op.ID, err)
	}
	switch any(*new(Out)).(type) {
	case Nothing:
		huma.Register(a.huma, o, func(ctx context.Context, in *In) (*struct{}, error) {
			_, err := call(ctx, in)
			return nil, err
		})
	case Tagged:
		huma.Register(a.huma, o, func(ctx context.Context, in *In) (*taggedAnswer[Out], error) {
			out, err := call(ctx, in)
			if err != nil {
				return nil, err
			}
			return &taggedAnswer[Out]{any(out).(Tagged).EntityTag(), out}, nil
		})
	default:
		huma.Register(a.huma, o, func(ctx context.Context, in *In) (*struct{ Body Out }, error) {
			out, err := call(ctx, in)
			return &struct{ Body Out }{out}, err
		})
	}
	if op.Body != nil {
		item := a.huma.OpenAPI().Paths[o.Path]
		declared := map[string]*huma.Operation{http.MethodPost: item.Post, http.MethodPut: item.Put}[o.Method]
		declared.RequestBody.Content = a.content(jsonType, reflect.TypeOf(op.Body))
	}
}

func (a *API) problem(ctx context.Context, operation string, err error) error {
	if known, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return known
	}
	switch {
	case err == nil:
		return nil
	case ack.IsUnavailable(err) || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		return Problem(http.StatusServiceUnavailable, "", err.Error())
	}
	a.log.Error("request failed", "operation", operation, "error", err)
	return Problem(http.StatusInternalServerError, "", "the request has failed: the server's log says why")
}

// Problem returns an error that is answered as an RFC 9457 document. field names the
// part of the request that is at fault, and may be empty.
func Problem(status int, field, detail string) error {
	p := &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
	if field != "" {
		p.Errors = []*huma.ErrorDetail{{Location: field, Message: detail}}
	}
	return p
}

// WriteProblem answers with a problem document.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	writeProblem(w, Problem(status, "", detail))
}

// writeProblem takes an error from [Problem].
func writeProblem(w http.ResponseWriter, problem error) {
	p, _ := errors.AsType[*huma.ErrorModel](problem)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // The client may have gone.
}

func writeText(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	_, _ = io.WriteString(w, text) // The client may have gone.
}
