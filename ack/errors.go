package ack

import (
	"errors"
	"fmt"
	"strings"

	"github.com/braid-go/braid/internal/acktree"
)

var (
	// ErrSettled reports the use of a message that has already settled.
	ErrSettled = acktree.ErrSettled
	// ErrAbandoned is the cause of an [Abandoned] outcome.
	ErrAbandoned = acktree.ErrAbandoned
)

// Permanent marks an error that trying again cannot cure, such as malformed
// input. The failure policy does not retry it. Permanent(nil) is nil.
func Permanent(err error) error { return mark(err, false) }

// Unavailable marks an error that says nothing about the message: a dependency
// is down. The stage pauses and tries again for as long as it takes, without
// spending attempts, so an outage dead-letters nothing. Unavailable(nil) is nil.
func Unavailable(err error) error { return mark(err, true) }

// IsPermanent reports whether the outermost mark on err is [Permanent].
func IsPermanent(err error) bool {
	m, ok := errors.AsType[*marked](err)
	return ok && !m.unavailable
}

// IsUnavailable reports whether the outermost mark on err is [Unavailable].
func IsUnavailable(err error) bool {
	m, ok := errors.AsType[*marked](err)
	return ok && m.unavailable
}

type marked struct {
	error
	unavailable bool
}

func (m *marked) Unwrap() error { return m.error }

func mark(err error, unavailable bool) error {
	if err == nil {
		return nil
	}
	return &marked{err, unavailable}
}

// StageError is the failure of one stage on one message.
type StageError struct {
	// Stage is the name of the stage.
	Stage string
	// Origin says where the message came from, such as "kafka orders[3]@17".
	Origin string
	// Attempts is how often the stage tried.
	Attempts int
	// Err is the cause.
	Err error
}

// Error names the stage, the origin and the cause.
func (e *StageError) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "stage %q failed", e.Stage)
	if e.Origin != "" {
		fmt.Fprintf(&b, " on %s", e.Origin)
	}
	if e.Attempts > 1 {
		fmt.Fprintf(&b, " after %d attempts", e.Attempts)
	}
	fmt.Fprintf(&b, ": %v", e.Err)
	return b.String()
}

// Unwrap returns the cause.
func (e *StageError) Unwrap() error { return e.Err }

// PanicError is the cause of a failure that was a panic.
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	// Stack is the stack of the goroutine that panicked.
	Stack []byte
}

// Error returns the value, without the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
