package tracing

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/trace"
)

// maxLinks bounds the links of a join. It is also the SDK's default limit.
const maxLinks = 128

// lineage is the metadata that places a message in a trace. It is immutable.
//
// Metadata is inherited before anyone knows whether the new message will be emitted,
// so a child or a join only notes where it comes from. The first stage that it
// reaches starts its span.
type lineage struct {
	span    trace.Span        // the message's own, or nil if it has none yet
	context trace.SpanContext // that of span, or else of its parent to be
	baggage baggage.Baggage

	parents int          // how many messages were joined, if span is nil
	links   []trace.Link // to those of them that are sampled
}

// lineageOf returns the lineage of a message that continues the trace in ctx.
func lineageOf(ctx context.Context) *lineage {
	return &lineage{context: trace.SpanContextFromContext(ctx), baggage: baggage.FromContext(ctx)}
}

// Inherit implements metadata.Inheritor.
func (l *lineage) Inherit() any {
	if l.span == nil {
		return l
	}
	return &lineage{context: l.context, baggage: l.baggage}
}

// Merge implements metadata.Merger. The join belongs to no parent's trace, and keeps
// only the baggage on which all of them agree.
func (l *lineage) Merge(others ...any) any {
	join := &lineage{baggage: l.baggage}
	join.add(l)
	for _, other := range others {
		join.add(other.(*lineage))
	}
	return join
}

// add makes parent a parent of l, which is a join that is not shared yet.
func (l *lineage) add(parent *lineage) {
	l.parents += max(parent.parents, 1)
	l.link(parent.context)
	for _, link := range parent.links {
		l.link(link.SpanContext)
	}
	for _, member := range l.baggage.Members() {
		if theirs := parent.baggage.Member(member.Key()); theirs.Key() == "" || theirs.Value() != member.Value() {
			l.baggage = l.baggage.DeleteMember(member.Key())
		}
	}
}

// link leaves out a span that is not sampled, since no backend has it.
func (l *lineage) link(to trace.SpanContext) {
	linked := func(link trace.Link) bool {
		return link.SpanContext.SpanID() == to.SpanID() && link.SpanContext.TraceID() == to.TraceID()
	}
	if to.IsSampled() && len(l.links) < maxLinks && !slices.ContainsFunc(l.links, linked) {
		l.links = append(l.links, trace.Link{SpanContext: to})
	}
}

// FollowsDeadLetters implements envelope.Trace.
func (*lineage) FollowsDeadLetters() {}

// String leaves out the baggage, so that printing metadata does not reveal it.
func (l *lineage) String() string {
	return "trace=" + l.context.TraceID().String() + " span=" + l.context.SpanID().String()
}

// into returns ctx with the message's span and baggage, in place of any that the run's context has.
func (l *lineage) into(ctx context.Context) context.Context {
	if l.baggage.Len() > 0 || baggage.FromContext(ctx).Len() > 0 {
		ctx = baggage.ContextWithBaggage(ctx, l.baggage)
	}
	if l.span == nil {
		return trace.ContextWithSpanContext(ctx, l.context)
	}
	return trace.ContextWithSpan(ctx, l.span)
}
