package detect

import (
	"bytes"
	"encoding/gob"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"
)

// stateFormat changes when saved baselines can no longer be read as they were meant. Gob goes
// by the names of exported fields, so to rename one is such a change.
const stateFormat = 1

// snapshot is the baselines as they are saved.
type snapshot struct {
	Window  time.Duration
	Streams []*stream
}

func (d *detector) save() ([]byte, error) {
	var state bytes.Buffer
	err := gob.NewEncoder(&state).Encode(snapshot{d.config.Window, slices.Collect(maps.Values(d.streams))})
	return state.Bytes(), err
}

// restore takes up saved baselines, all or none. The counts since then are incomplete, and
// producers may be making up for lost time, so the volume is judged again only from a window later.
func (d *detector) restore(state []byte) error {
	// Gob makes a map as large as its count says. Skipping the value first proves each count, and allocates nothing for it.
	if err := gob.NewDecoder(bytes.NewReader(state)).DecodeValue(reflect.Value{}); err != nil {
		return err
	}
	var saved snapshot
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&saved); err != nil {
		return err
	}
	if slices.ContainsFunc(saved.Streams, func(s *stream) bool { return !s.Root.isSound() }) {
		return errors.New("a field's history is incomplete")
	}
	for _, s := range saved.Streams {
		if saved.Window != d.config.Window {
			s.Volume = volume{State: s.Volume.State} // Its alert is still to be ended.
		}
		d.streams[s.ID], d.fields = s, d.fields+s.Fields
	}
	if len(saved.Streams) > 0 {
		d.skipTo(d.next + windowBuckets)
	}
	return nil
}

// isSound reports whether a restored field has what learning relies on.
func (f *field) isSound() bool {
	for _, child := range f.Children {
		if child.Kinds == nil || !child.isSound() {
			return false
		}
	}
	return f.Values == nil || f.Values.Count == 0 || len(f.Values.Tail) > 0
}
