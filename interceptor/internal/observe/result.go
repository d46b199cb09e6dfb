// Package observe has what the logging and the metrics interceptors share.
package observe

import (
	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/interceptor"
)

// Results is the length of a table that is indexed by [interceptor.Result].
const Results = interceptor.Failed + 1

// ResultOf names a settled outcome as an attempt's result. A message that was
// returned to its source has failed.
func ResultOf(o ack.Outcome) interceptor.Result {
	switch o.Status {
	case ack.Succeeded:
		return interceptor.Succeeded
	case ack.Skipped:
		return interceptor.Skipped
	case ack.DeadLettered:
		return interceptor.DeadLettered
	case ack.Abandoned:
		return interceptor.Abandoned
	default:
		return interceptor.Failed
	}
}
