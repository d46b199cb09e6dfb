// Package events compares the event bus and its outbox with Watermill's. It has only benchmarks.
package events
