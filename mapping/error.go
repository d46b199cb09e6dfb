// Package mapping reshapes JSON by a declarative list of field mappings.
//
// [ParseDefinition] reads a pipeline's definition, and [Compile] turns its
// mappings into a [Mapper], which validates and maps a payload in one pass
// without building a tree. [Stage] is the same as a stage of a topology.
// [Schema] discovers the paths that can be mapped, and a [Redactor] removes
// from a whole payload what the mappings hide.
package mapping

import "fmt"

// Error is a fault in a definition or a payload. It never quotes a payload's
// values, so it is safe to log.
type Error struct {
	// Field is the entry of a definition, such as "fieldMappings[2].conversion",
	// or the source path in a payload. It is empty if the whole is at fault.
	Field string
	// Mapping is the index of the mapping, or -1.
	Mapping int
	// Reason says what is wrong.
	Reason string
}

// Error returns the field and the reason.
func (e *Error) Error() string {
	if e.Field == "" {
		return e.Reason
	}
	return e.Field + ": " + e.Reason
}

// fault is an error that belongs to no mapping.
func fault(field, format string, args ...any) *Error {
	return &Error{Field: field, Mapping: -1, Reason: fmt.Sprintf(format, args...)}
}

// entryFault is an error in a key of a definition's mapping, or with no key, in all of it.
func entryFault(index int, key, format string, args ...any) *Error {
	field := fmt.Sprintf("fieldMappings[%d]", index)
	if key != "" {
		field += "." + key
	}
	return &Error{Field: field, Mapping: index, Reason: fmt.Sprintf(format, args...)}
}
