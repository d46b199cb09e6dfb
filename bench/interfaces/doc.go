// Package interfaces times the braid binary as its users call it: over REST,
// gRPC and the command line. It builds the binary, and runs each server as a
// child process with default settings, on free loopback ports. Run it with:
//
//	go test -run '^$' -bench . -benchtime 3x ./bench/interfaces
//
// Give -benchtime a count, since many cases prepare each iteration off the
// clock. A name is feature/size/case/interface, so -bench /small runs only the
// smallest inputs. Inputs are seeded, and every answer is checked. The time of
// a command includes the start of its process.
package interfaces
