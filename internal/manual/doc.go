// Package manual holds the tests of the README and of docs/: the links resolve, the Go is
// compiled, and the commands run.
//
//	go test ./internal/manual         # links and snippets
//	go test ./internal/manual -full   # also commands and installation; needs git and curl
//
// A Go block is an excerpt of a compiled file, in which the line "// ..." skips any
// number of lines. A block whose fence has title="NAME" is instead a file that the
// reader saves, and the page's commands use. In a console block, the lines after a
// command are its output, where "…" stands for any text.
package manual
