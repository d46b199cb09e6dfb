package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/message"
)

// Backoff is a retry schedule. Package topology documents it.
type Backoff struct {
	Attempts     int
	Initial, Max time.Duration
	Factor       float64
}

// outageBackoff is the schedule for a dependency that is down.
var outageBackoff = Backoff{Initial: 50 * time.Millisecond, Max: 5 * time.Second}

// Delay returns the pause after the n'th failure: up to a fifth less than the
// schedule's, so that instances do not retry in step.
func (b Backoff) Delay(n int) time.Duration {
	initial := cmp.Or(b.Initial, 100*time.Millisecond)
	ceiling := cmp.Or(b.Max, max(10*time.Second, initial))
	d := min(float64(initial)*math.Pow(cmp.Or(b.Factor, 2), float64(n-1)), float64(ceiling))
	return time.Duration(d * (1 - rand.Float64()/5))
}

// Action is what becomes of a message whose attempts have run out.
type Action uint8

// The actions. The zero value leaves the choice to the defaults, and else stops.
const (
	Stop Action = iota + 1
	Skip
	Redeliver
	DeadLetter
)

// Policy is a stage's failure policy.
type Policy struct {
	Timeout time.Duration // negative for none, whatever the defaults say
	Retry   Backoff       // unset if Attempts is 0
	Action  Action
	letters letters
}

// or returns p with what it leaves unset taken from defaults.
func (p Policy) or(defaults Policy) Policy {
	p.Timeout = cmp.Or(p.Timeout, defaults.Timeout)
	p.Retry = cmp.Or(p.Retry, defaults.Retry)
	if p.Action == 0 {
		p.Action, p.letters = defaults.Action, defaults.letters
	}
	return p
}

// repeats reports whether the policy can fail an attempt that has had effects, and try again.
func (p Policy) repeats() bool { return p.Timeout > 0 || p.Retry.Attempts > 1 }

// Verdict is the policy's answer to one attempt.
type Verdict uint8

// The verdicts.
const (
	Passed Verdict = iota
	Filtered
	Retried
	Skipped
	DeadLettered
	Redelivered
	Abandoned
	Failed
	verdicts
)

// errFiltered is how an operator says that it has no output.
var errFiltered = errors.New("filtered")

// errGivenBack is how an operator abandons a message that a stop should not wait for.
var errGivenBack = fmt.Errorf("given back: %w", ack.ErrAbandoned)

var errGoexit error = misuseError{errors.New("the handler called runtime.Goexit, as testing.T.FailNow does")}

// misuseError is a fault in the program. No policy may commit the message.
type misuseError struct{ error }

func (e misuseError) Unwrap() error { return e.error }

// Excuse marks an error after which the message is skipped, once its attempts have run out,
// whatever the policy says. It is for a message whose sender hears of that, and sends it again.
func Excuse(err error) error { return excusedError{err} }

type excusedError struct{ error }

func (e excusedError) Unwrap() error { return e.error }

// unavailable reports whether err says that a dependency is down. A panic never does.
func unavailable(err error) bool {
	_, panicked := errors.AsType[*ack.PanicError](err)
	return !panicked && ack.IsUnavailable(err)
}

// tries is the history of one message at one stage.
type tries struct {
	failures int // the attempts spent
	outages  int // the attempts that found a dependency down, which are free
	wait     time.Duration
}

// judge applies the policy to a failed attempt, and notes it in t. If the verdict
// is Retried, t.wait is the pause. A nil t is a failure that cannot be retried.
func (st *stage) judge(node *acktree.Node, t *tries, err error) Verdict {
	if st.run.aborted() || node.Futile() || errors.Is(err, errGivenBack) || st.broken.Load() && unavailable(err) {
		return Abandoned
	}
	if _, misused := errors.AsType[misuseError](err); misused {
		return Failed
	}
	action := st.Policy.Action
	switch {
	case t != nil && unavailable(err):
		t.outages++
		t.wait = outageBackoff.Delay(t.outages)
		return Retried
	case unavailable(err) && action != Redeliver:
		return Failed
	case t != nil:
		if t.failures++; t.failures < st.Policy.Retry.Attempts && !ack.IsPermanent(err) {
			t.wait = st.Policy.Retry.Delay(t.failures)
			return Retried
		}
	}
	if _, excused := errors.AsType[excusedError](err); excused {
		return Skipped
	}
	switch action {
	case Skip:
		return Skipped
	case DeadLetter:
		return DeadLettered
	case Redeliver:
		return Redelivered
	default:
		return Failed
	}
}

// pause waits before another attempt. It reports false if the message is abandoned meanwhile.
func (st *stage) pause(node *acktree.Node, d time.Duration) bool {
	ctx, cancel := context.WithTimeout(st.run.work, d)
	defer cancel()
	return st.run.futile.Await(ctx, node.Futile) != nil && !st.run.aborted()
}

// failure is a message on which a stage has given up.
type failure struct {
	env      message.Envelope
	input    any
	attempts int
	cause    error
}

// dispose carries out a final verdict, and gives up the message's hold.
func (st *stage) dispose(v Verdict, f failure) {
	node := nodeOf(f.env)
	if v == Abandoned {
		st.abandon(node)
		return
	}
	err := &ack.StageError{Stage: st.Name, Origin: originOf(f.env), Attempts: max(f.attempts, 1), Err: f.cause}
	attrs := []any{"origin", err.Origin, "attempts", err.Attempts, "error", f.cause}
	if p, ok := errors.AsType[*ack.PanicError](f.cause); ok {
		attrs = append(attrs, "stack", string(p.Stack))
	}
	status := acktree.Failed
	switch v {
	case Skipped:
		st.log.Warn("message skipped", attrs...)
		status = acktree.Skipped
	case DeadLettered:
		if unsent := safely(func() error { return st.sendLetter(f, err) }); unsent != nil {
			f.cause = fmt.Errorf("%w; and it cannot be dead-lettered: %w", f.cause, unsent)
			st.dispose(Failed, f)
			return
		}
		st.log.Warn("message dead-lettered", attrs...)
		status = acktree.DeadLettered
	case Redelivered:
		st.log.Warn("message returned to its source", attrs...)
	default:
		if st.run.failMessage(node, err) && len(attrs) > 6 {
			st.log.Error("stage panicked", attrs...) // the error that Run returns has no stack in its text
		}
	}
	st.counts[v].Add(1)
	node.End(acktree.Outcome{Status: status, Err: err})
}

func (st *stage) abandon(node *acktree.Node) {
	st.counts[Abandoned].Add(1)
	node.End(acktree.Outcome{Status: acktree.Abandoned, Err: ack.ErrAbandoned})
}

// abandonIfFutile abandons a message that can no longer be committed, and reports whether it did.
func (st *stage) abandonIfFutile(node *acktree.Node) bool {
	futile := node.Futile() || st.run.aborted()
	if futile {
		st.abandon(node)
	}
	return futile
}

// originOf names the records that a message descends from.
func originOf(env message.Envelope) string {
	first, more := "", 0
	for r := range env.Records() {
		if first == "" {
			first = r.Origin.String()
		} else {
			more++
		}
	}
	if more > 0 {
		return fmt.Sprintf("%s and %d more", first, more)
	}
	if in, ok := nodeOf(env).Home().Owner.(*inlet); ok && first == "" {
		return in.origin()
	}
	return first
}
