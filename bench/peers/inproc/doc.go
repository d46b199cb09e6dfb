// Package inproc measures chains, forks and joins beside Benthos at its best settings. An
// operation is one source message, and both sides acknowledge and count them all.
//
//	go test -bench . ./inproc
package inproc
