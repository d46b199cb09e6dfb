package main

import (
	"log"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/sdk/trace"
)

// newLogger returns a logger whose lines are short, and stand indented among the stages' own.
func newLogger() *slog.Logger {
	return slog.New(slog.NewTextHandler(indented{}, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch a.Key {
			case slog.TimeKey, slog.LevelKey, slog.MessageKey, "trace_id", "span_id":
				return slog.Attr{}
			}
			return a
		},
	}))
}

type indented struct{}

func (indented) Write(line []byte) (int, error) {
	log.Printf("          %s", line)
	return len(line), nil
}

// printFirstTrace draws the tree under the span that began first.
func printFirstTrace(spans []trace.ReadOnlySpan) {
	if len(spans) == 0 {
		log.Print("\nNo message was sampled.")
		return
	}
	slices.SortStableFunc(spans, func(a, b trace.ReadOnlySpan) int { return a.StartTime().Compare(b.StartTime()) })
	log.Print("\nThe spans of the first message:")
	root := slices.IndexFunc(spans, func(s trace.ReadOnlySpan) bool { return !s.Parent().IsValid() })
	printSpan(spans, spans[root], "  ", "  ")
}

func printSpan(all []trace.ReadOnlySpan, span trace.ReadOnlySpan, branch, indent string) {
	log.Printf("%-44s %v", branch+span.Name(), span.EndTime().Sub(span.StartTime()).Round(time.Microsecond))
	children := slices.DeleteFunc(slices.Clone(all), func(s trace.ReadOnlySpan) bool {
		return s.Parent().SpanID() != span.SpanContext().SpanID()
	})
	for i, child := range children {
		if i < len(children)-1 {
			printSpan(all, child, indent+"├─ ", indent+"│  ")
		} else {
			printSpan(all, child, indent+"└─ ", indent+"   ")
		}
	}
}
