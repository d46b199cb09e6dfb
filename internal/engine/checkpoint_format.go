package engine

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// checkpoint is what a partition's commit carries for its windows. It is stored in
// the broker, so a change of its form needs a new version.
type checkpoint struct {
	Version int             `json:"braid"`
	Windows map[string]mark `json:"windows"`
}

const (
	checkpointVersion = 1
	checkpointPrefix  = `{"braid":` // by which one is known even if it is cut short
)

// mark says how far one window stage has come in one partition. Times are Unix nanoseconds.
type mark struct {
	Size  time.Duration `json:"size"`
	Slide time.Duration `json:"slide"`
	// Watermark is such that the results of all windows that end by then are confirmed.
	Watermark int64 `json:"watermark"`
	// Offset is such that every record up to it was counted in those, or reported as late.
	Offset int64 `json:"offset"`
}

func encodeMarks(marks map[string]mark) string {
	if len(marks) == 0 {
		return ""
	}
	data, _ := json.Marshal(checkpoint{checkpointVersion, marks}) // of numbers and strings only
	return string(data)
}

// decodeMarks reads a commit's metadata. What other clients keep there has no marks.
func decodeMarks(state string) (map[string]mark, error) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(state), &members) // what is no JSON object has none
	if members["braid"] == nil && !strings.HasPrefix(state, checkpointPrefix) {
		return nil, nil
	}
	damaged := fmt.Errorf("has a damaged checkpoint, %.80q: commit the offset again without metadata to start the windows afresh", state)

	var version int
	if json.Unmarshal(members["braid"], &version) != nil || version < 1 {
		return nil, damaged
	}
	if version > checkpointVersion {
		return nil, fmt.Errorf("has a checkpoint of version %d, from a newer release of Braid: this one reads up to version %d, so upgrade it", version, checkpointVersion)
	}
	var stored map[string]struct{ Size, Slide, Watermark, Offset *int64 }
	if json.Unmarshal(members["windows"], &stored) != nil {
		return nil, damaged
	}
	marks := make(map[string]mark, len(stored))
	for name, m := range stored {
		if m.Size == nil || m.Slide == nil || m.Watermark == nil || m.Offset == nil || *m.Slide <= 0 || *m.Slide > *m.Size {
			return nil, damaged
		}
		marks[name] = mark{time.Duration(*m.Size), time.Duration(*m.Slide), *m.Watermark, *m.Offset}
	}
	return marks, nil
}
