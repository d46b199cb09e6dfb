// Package bench measures the engine beside the same work on plain Go channels
// and plain function calls. Run it with:
//
//	go test -bench . ./bench
//
// Everything goes through the public API, with default settings.
package bench
