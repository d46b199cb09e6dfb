package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

// readOnly are the fields that an answer has beside the definition's.
var readOnly = []string{"version", "state", "error", "createdAt", "updatedAt", "deployedAt", "draftVersion", "etag"}

// reservedNames are the roles whose lag the status reports among that of the pipelines.
var reservedNames = []string{"archive", "detect"}

// parse returns the checked definition in a request's body, with its defaults.
// name is that in the request's path, if it has one.
func parse(body []byte, name string) (mapping.Definition, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) == nil && fields != nil { // Otherwise ParseDefinition says what is wrong.
		for _, key := range readOnly {
			delete(fields, key)
		}
		if given := string(fields["name"]); name != "" && (given == "" || given == `""` || given == "null") {
			fields["name"], _ = encode(name) // A string can be encoded,
		}
		body, _ = encode(fields) // and so can what was decoded.
	}
	d, err := mapping.ParseDefinition(body)
	if err == nil {
		err = d.Check()
	}
	if err != nil {
		return d, refusal(http.StatusBadRequest, err)
	}
	if name != "" && d.Name != name {
		return d, web.Problem(http.StatusBadRequest, "name", fmt.Sprintf("the name must be %q or left out: a pipeline cannot be renamed", name))
	}
	if slices.Contains(reservedNames, d.Name) {
		return d, web.Problem(http.StatusBadRequest, "name", fmt.Sprintf("name: %q is the platform's own: choose another", d.Name))
	}
	d = d.WithDefaults()
	for _, t := range append(outputs(d), topicField{"sourceTopic", d.SourceTopic}) {
		if reserved := envelope.ReplayTopic(""); strings.HasPrefix(t.topic, reserved) {
			return d, web.Problem(http.StatusBadRequest, t.field, fmt.Sprintf("%s: topics that begin with %q are the platform's own", t.field, reserved))
		}
	}
	return d, nil
}

// encode is json.Marshal, but leaves the characters of a default value as they were given.
func encode(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return text.Bytes(), err
}

// refusal returns the answer for an error of package mapping.
func refusal(status int, err error) error {
	var field string
	if e, ok := errors.AsType[*mapping.Error](err); ok {
		field = e.Field
	}
	return web.Problem(status, field, err.Error())
}

// topicField is a topic, and the field of a definition that names it.
type topicField struct{ field, topic string }

func outputs(d mapping.Definition) []topicField {
	return []topicField{{"destinationTopic", d.DestinationTopic}, {"errorHandling.deadLetterTopic", d.ErrorHandling.DeadLetterTopic}}
}

// refuseLoop fails if what d writes would come back to it through the other deployed pipelines.
// Of one that is being deployed both versions count, since either may be the one that stays.
func (c *Catalog) refuseLoop(ctx context.Context, d mapping.Definition) error {
	entries, err := c.load(ctx, inService+" AND p.name <> ?", d.Name)
	if err != nil {
		return err
	}
	readers := map[string][]Version{}
	for _, e := range entries {
		for _, v := range e.versions {
			readers[v.SourceTopic] = append(readers[v.SourceTopic], v)
		}
	}
	for _, out := range outputs(d) {
		if way := wayBetween(out.topic, d.SourceTopic, readers); way != nil {
			return web.Problem(http.StatusBadRequest, out.field, fmt.Sprintf("%s: the pipeline would feed itself: %s", out.field, strings.Join(way, " -> ")))
		}
	}
	return nil
}

// wayBetween returns the topics and pipelines that lead from one topic to another, or nil.
// It removes from readers the topics that it has searched.
func wayBetween(from, to string, readers map[string][]Version) []string {
	if from == to {
		return []string{to}
	}
	next := readers[from]
	delete(readers, from)
	for _, v := range next {
		for _, out := range outputs(v.Definition) {
			if rest := wayBetween(out.topic, to, readers); rest != nil {
				return slices.Concat([]string{from, "pipeline " + v.Name}, rest)
			}
		}
	}
	return nil
}
