package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// The defaults and the bounds of ErrorHandling.
const (
	defaultRetries         = 3
	defaultBackoffMs       = 1000
	defaultDeadLetterTopic = "events.failed"
	maxRetries             = 100
	maxBackoffMs           = 600_000
)

const (
	maxNameLength  = 100
	maxTopicLength = 249
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// WithDefaults returns a copy in which Enabled, Envelope and all of ErrorHandling
// are set, and the names of conversions are in upper case.
func (d Definition) WithDefaults() Definition {
	h := *cmp.Or(d.ErrorHandling, &ErrorHandling{})
	d.ErrorHandling = &ErrorHandling{
		Retries:         copyOr(h.Retries, defaultRetries),
		BackoffMs:       copyOr(h.BackoffMs, defaultBackoffMs),
		DeadLetterTopic: cmp.Or(h.DeadLetterTopic, defaultDeadLetterTopic),
	}
	d.Enabled, d.Envelope = copyOr(d.Enabled, true), copyOr(d.Envelope, true)
	d.FieldMappings = append([]Field{}, d.FieldMappings...)
	for i, f := range d.FieldMappings {
		d.FieldMappings[i].Conversion = f.Conversion.normal()
	}
	return d
}

func copyOr[T any](p *T, otherwise T) *T { return new(*cmp.Or(p, &otherwise)) }

// Check returns the first reason why the definition cannot be saved, as an
// [*Error]. Having no mappings is not one.
func (d Definition) Check() error {
	h := d.WithDefaults().ErrorHandling
	if err := cmp.Or(
		checkName("name", d.Name, maxNameLength),
		checkName("sourceTopic", d.SourceTopic, maxTopicLength),
		checkName("destinationTopic", d.DestinationTopic, maxTopicLength),
		checkName("errorHandling.deadLetterTopic", h.DeadLetterTopic, maxTopicLength),
		checkNoLoop("destinationTopic", d.DestinationTopic, d.SourceTopic),
		checkNoLoop("errorHandling.deadLetterTopic", h.DeadLetterTopic, d.SourceTopic),
		checkRange("errorHandling.retries", *h.Retries, maxRetries),
		checkRange("errorHandling.backoffMs", *h.BackoffMs, maxBackoffMs),
	); err != nil {
		return err
	}
	if i := slices.Index(d.EventTypes, ""); i >= 0 {
		return fault(fmt.Sprintf("eventTypes[%d]", i), "is empty")
	}
	_, err := Compile(d.FieldMappings)
	return err
}

// checkName applies Kafka's rule for topics, which also keeps a name safe in a URL.
func checkName(field, name string, longest int) *Error {
	switch {
	case name == "":
		return fault(field, "is required")
	case len(name) > longest:
		return fault(field, "has more than %d characters", longest)
	case !namePattern.MatchString(name):
		return fault(field, "%q may have only ASCII letters, digits, '.', '_' and '-'", name)
	case name == "." || name == "..":
		return fault(field, "cannot be %q", name)
	}
	return nil
}

func checkNoLoop(field, topic, source string) *Error {
	if topic == source {
		return fault(field, "%q is also the sourceTopic, so the pipeline would feed itself", topic)
	}
	return nil
}

func checkRange(field string, n, most int) *Error {
	if n < 0 || n > most {
		return fault(field, "must be from 0 to %d", most)
	}
	return nil
}
