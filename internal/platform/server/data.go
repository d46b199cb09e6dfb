package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/braid-go/braid/internal/platform/broker/fsync"
)

// dataVersion is that of the data directory's layout and of the embedded broker's files.
// The tables in the database have versions of their own.
const dataVersion = 1

// openData keeps a second process from the data directory, and this one from a directory that a later program has written.
func (s *Server) openData(context.Context) error {
	if !s.config.embedsBroker() && (s.config.Database != "" || !s.config.needsDatabase()) {
		return nil
	}
	dir := s.config.Data
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock the data directory: %w", err)
	} else if !locked {
		return fmt.Errorf("another braid serve is using %s: stop it, or choose another --data", dir)
	}
	s.closers = append(s.closers, lock.Unlock)
	return checkVersion(dir)
}

// checkVersion gives a new directory its version.
func checkVersion(dir string) error {
	path := filepath.Join(dir, "version")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = writeWhole(path, fmt.Appendln(nil, dataVersion)); err != nil {
			return fmt.Errorf("write the version of the data directory: %w", err)
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the version of the data directory: %w", err)
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || version < 1:
		return fmt.Errorf("%s does not hold the version of a data directory: choose another --data", path)
	case version > dataVersion:
		return fmt.Errorf("the data in %s has version %d, which is newer than this program's %d: upgrade the program, or choose another --data",
			dir, version, dataVersion)
	}
	return nil
}

// writeWhole leaves no part of a file if it is interrupted.
func writeWhole(path string, content []byte) error {
	draft := path + ".tmp"
	if err := errors.Join(os.WriteFile(draft, content, 0o600), fsync.File(draft)); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, path), fsync.Dir(filepath.Dir(path)))
}
