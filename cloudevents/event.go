// Package cloudevents reads and writes CloudEvents 1.0 in binary mode, where the
// attributes are headers and the data is the record's value, in any codec.
//
// [Read] turns the headers into an [Event] in the message's metadata, and [Write]
// makes a message an event for a sink. [Decode] also reads structured mode, where the
// value is the whole event in JSON.
package cloudevents

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Event is the attributes of a CloudEvent. As metadata it is inherited, so a
// child can see the event that caused it. An empty optional attribute is absent.
type Event struct {
	// ID is required, and is unique within the source.
	ID string
	// Source is required: a URI reference that says where the event happened.
	Source string
	// Type is required, such as "com.example.order.placed".
	Type string
	// Subject is what the event is about, within the source.
	Subject string
	// Time is when it happened.
	Time time.Time
	// DataContentType is the media type of the data.
	DataContentType string
	// DataSchema is the absolute URI of the data's schema.
	DataSchema string
	// Extensions are the other attributes, in their string form. Names have only
	// a-z and 0-9. Messages share the map, so clone it to change it.
	Extensions map[string]string
}

const (
	version = "1.0"

	attrVersion     = "specversion"
	attrTime        = "time"
	attrContentType = "datacontenttype"
)

// attribute is one of the standard attributes that are text.
type attribute struct {
	name     string
	required bool
	value    *string
}

func (e *Event) attributes() [6]attribute {
	return [...]attribute{
		{"id", true, &e.ID},
		{"source", true, &e.Source},
		{"type", true, &e.Type},
		{"subject", false, &e.Subject},
		{"dataschema", false, &e.DataSchema},
		{attrContentType, false, &e.DataContentType},
	}
}

// field returns where the text attribute of that name is kept, or nil.
func (e *Event) field(name string) *string {
	for _, a := range e.attributes() {
		if a.name == name {
			return a.value
		}
	}
	return nil
}

// validate quotes no value, since errors are logged.
func (e *Event) validate() error {
	for _, a := range e.attributes() {
		if a.required && *a.value == "" {
			return fmt.Errorf("the required attribute %s is missing", a.name)
		}
		if !isText(*a.value) {
			return fmt.Errorf("%s is not UTF-8 without control characters", a.name)
		}
	}
	if _, err := url.Parse(e.Source); err != nil {
		return errors.New("source is not a URI reference")
	}
	if e.DataSchema != "" {
		if u, err := url.Parse(e.DataSchema); err != nil || !u.IsAbs() {
			return errors.New("dataschema is not an absolute URI")
		}
	}
	if e.DataContentType != "" {
		if _, _, err := mime.ParseMediaType(e.DataContentType); err != nil {
			return errors.New("datacontenttype is not a media type")
		}
		if isStructured(e.DataContentType) {
			return errors.New("datacontenttype would make a reader take the event for structured mode")
		}
	}
	if year := e.Time.UTC().Year(); year < 0 || year > 9999 {
		return errors.New("time is outside the years of RFC 3339")
	}
	for name, value := range e.Extensions {
		switch {
		case !isName(name):
			return errName
		case name == "data" || isStandard(name):
			return fmt.Errorf("an extension has the reserved name %s", name)
		case !isText(value):
			return fmt.Errorf("extension %.40s is not UTF-8 without control characters", name)
		}
	}
	return nil
}

// conform has the specification's rules that a writer must keep, and that are no
// reason to refuse another's event.
func (e *Event) conform() error {
	notInURI := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"<>\\^`{|}", r) }
	switch {
	case strings.ContainsFunc(e.Source, notInURI):
		return errors.New("source is not a URI reference: it has a character that must be percent-encoded")
	case strings.ContainsFunc(e.DataSchema, notInURI):
		return errors.New("dataschema is not an absolute URI: it has a character that must be percent-encoded")
	case e.DataContentType != "" && !strings.Contains(mediaType(e.DataContentType), "/"):
		return errors.New("datacontenttype is not a media type: it has no subtype")
	}
	for _, text := range slices.AppendSeq([]string{e.ID, e.Type, e.Subject, e.DataContentType}, maps.Values(e.Extensions)) {
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Noncharacter_Code_Point, r) }) {
			return errors.New("an attribute has a Unicode noncharacter")
		}
	}
	return nil
}

var errName = errors.New("an extension's name must have only a-z and 0-9")

func isName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func isStandard(name string) bool {
	return name == attrVersion || name == attrTime || new(Event).field(name) != nil
}

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

func isStructured(contentType string) bool {
	return hasPrefixFold(contentType, "application/cloudevents")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
