// Command braid runs Braid's ready-made pipelines. See "braid help".
package main

import (
	"os"

	"github.com/braid-go/braid/internal/cli"
)

func main() { os.Exit(cli.Main()) }
