package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid-go/braid/mapping"
)

const (
	maxMapLine = 16 << 20
	mapBuffer  = 64 << 10
)

var errLongLine = fmt.Errorf("the line is longer than %d MiB", maxMapLine>>20)

func mapCommand() *cobra.Command {
	var definition string
	cmd := &cobra.Command{
		Use:   "map --pipeline FILE [INPUT]",
		Short: "Map JSON Lines by a pipeline's field mappings",
		Long: `Map JSON Lines of payloads, from INPUT or standard input, to standard output.

A bad line is reported on standard error with its number and cause, the others go
on, and the exit status is 1. Blank lines are skipped. A line has at most 16 MiB.`,
		Example: "  braid map --pipeline orders.yaml orders.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			mapper, err := loadMapper(definition)
			if err != nil {
				return err
			}
			input := cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				input = file
			}
			return mapLines(cmd.Context(), mapper, input, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&definition, "pipeline", "", "the `FILE` of the pipeline's definition, in JSON or YAML")
	cobra.CheckErr(cmd.MarkFlagRequired("pipeline"))
	cobra.CheckErr(cmd.MarkFlagFilename("pipeline", "json", "yaml", "yml"))
	return cmd
}

func loadMapper(file string) (*mapping.Mapper, error) {
	text, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	data, err := io.ReadAll(io.LimitReader(text, maxMapLine)) // Far less is too large for a definition.
	if err != nil {
		return nil, err
	}
	d, err := mapping.ParseDefinition(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(d.FieldMappings) == 0 {
		return nil, fmt.Errorf("%s: fieldMappings: there are none", file)
	}
	mapper, err := mapping.Compile(d.FieldMappings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return mapper, nil
}

func mapLines(ctx context.Context, mapper *mapping.Mapper, input io.Reader, stdout, stderr io.Writer) error {
	interruptible, stop := readUntilDone(ctx, input)
	defer stop()
	out := bufio.NewWriterSize(stdout, mapBuffer)
	raw := bufio.NewReaderSize(flushingReader{interruptible, out}, mapBuffer)
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	lines := bufio.NewReaderSize(&newlineReader{in: text}, maxMapLine+len("\n"))

	var mapped []byte
	good, bad, hint := 0, 0, ""
	for number := 1; ; number++ {
		line, err := readPayloadLine(lines)
		switch {
		case errors.Is(err, io.EOF):
			if err := out.Flush(); err != nil || bad == 0 {
				return err
			}
			return fmt.Errorf("%d of %d lines could not be mapped%s", bad, good+bad, hint)
		case errors.Is(err, errLongLine):
		case err != nil:
			return fmt.Errorf("stopped at line %d: %w", number, err)
		case len(line) == 0:
			continue
		default:
			if mapped, err = mapper.Append(mapped[:0], line); string(line) == "[" || string(line) == "{" {
				hint = ": the input must have one JSON value on each line, as jq -c writes"
			}
		}
		if err != nil {
			bad++
			fmt.Fprintf(stderr, "line %d: %v\n", number, err)
			continue
		}
		good++
		mapped = append(mapped, '\n')
		if _, err := out.Write(mapped); err != nil {
			return err
		}
	}
}

// readPayloadLine returns the next line, which is empty if it is blank.
func readPayloadLine(lines *bufio.Reader) ([]byte, error) {
	line, err := lines.ReadSlice('\n')
	long := false
	for errors.Is(err, bufio.ErrBufferFull) {
		long = true
		_, err = lines.ReadSlice('\n')
	}
	switch {
	case err != nil && (!errors.Is(err, io.EOF) || len(line) == 0):
		return nil, err
	case long:
		return nil, errLongLine
	}
	// Files that were joined have a byte order mark in the middle.
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte("\uFEFF")), " \t\n"), nil
}

// newlineReader turns CRLF and CR into LF.
type newlineReader struct {
	in      io.Reader
	afterCR bool
}

func (r *newlineReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if !r.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !r.afterCR {
			kept = append(kept, b)
		}
		r.afterCR = b == '\r'
	}
	return len(kept), err
}

// flushingReader flushes the output before each read, since the input may pause.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

// readUntilDone returns a reader of in that fails when ctx is done, even while in blocks.
func readUntilDone(ctx context.Context, in io.Reader) (_ io.Reader, stop func()) {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	forget := context.AfterFunc(ctx, func() { w.CloseWithError(errors.New("interrupted")) })
	return r, func() {
		forget()
		r.Close()
	}
}
