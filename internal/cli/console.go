package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// eraseLine returns to the start of the line, and clears it.
const eraseLine = "\r\x1b[K"

// console shares stderr between lines that stay and a status, which on a terminal
// is one line that updates. It is safe for concurrent use.
type console struct {
	to io.Writer
	// width returns the terminal's columns, or 0 if it does not tell. It is nil
	// unless the console is a terminal.
	width func() int

	mu      sync.Mutex
	showing bool // the cursor is at the end of a status
}

func newConsole(to io.Writer) *console {
	c := &console{to: to}
	if file, ok := to.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.width = func() int {
			columns, _, _ := term.GetSize(int(file.Fd()))
			return columns
		}
	}
	return c
}

func (c *console) isTerminal() bool { return c.width != nil }

// Write writes whole lines, in place of the status.
func (c *console) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.showing {
		c.showing = false
		fmt.Fprint(c.to, eraseLine)
	}
	return c.to.Write(lines)
}

func (c *console) println(line string) { fmt.Fprintln(c, line) }

func (c *console) status(line string) {
	if !c.isTerminal() {
		c.println(line)
		return
	}
	if width := c.width(); width > 0 { // A line that wraps could not be erased.
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showing = true
	fmt.Fprint(c.to, eraseLine, line)
}
