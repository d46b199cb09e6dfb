// Package fsync puts files on disk by their names, whoever has written them.
package fsync

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// ErrFailed marks the error of a sync itself, after which the system may have dropped what was written.
var ErrFailed = errors.New("not on disk")

// File returns when a file's content is on disk.
func File(path string) error { return sync(path, os.O_WRONLY) }

// Dir returns when a directory's names are on disk. Windows has no such call, and journals them.
func Dir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	return sync(path, os.O_RDONLY)
}

func sync(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	return nil
}
