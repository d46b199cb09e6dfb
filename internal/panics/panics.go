// Package panics turns a recovered panic into the error that stands for it.
package panics

import (
	"runtime/debug"

	"github.com/braid-go/braid/ack"
)

// Error returns the [ack.PanicError] for a value that recover returned. Call it
// in the deferred function, while the stack is still that of the panic.
func Error(value any) error { return &ack.PanicError{Value: value, Stack: debug.Stack()} }
