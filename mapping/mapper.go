package mapping

import (
	"slices"
	"sync"
)

// Mapper maps payloads. It is safe for concurrent use.
type Mapper struct {
	source *source
	target *target
}

// Append appends the mapped payload to dst, as compact JSON. It validates the
// whole payload, also the parts that it drops. On an error, which is an
// [*Error], it returns dst as it was.
func (m *Mapper) Append(dst, payload []byte) ([]byte, error) {
	r := startRun(payload)
	defer r.release()
	if m.apply(r); len(r.faults) > 0 {
		return dst, r.faults[0]
	}
	return append(dst, r.out...), nil
}

// Explain returns the first error of every mapping that fails on the payload,
// in their order, or else the one error of a payload that is not JSON.
func (m *Mapper) Explain(payload []byte) []*Error {
	r := startRun(payload)
	defer r.release()
	m.apply(r)
	slices.SortFunc(r.faults, func(a, b *Error) int { return a.Mapping - b.Mapping })
	return r.faults
}

func (m *Mapper) apply(r *run) {
	if m.read(r) {
		r.writeRoot(m.target)
	}
}

// read makes the pass over a bare payload, and reports whether it is valid.
func (m *Mapper) read(r *run) bool {
	r.capture(m.source, r.newFrame(m.source))
	return r.finish()
}

// A run is the working memory for one payload.
type run struct {
	workspace
	cursor cursor
	cells  []cell
	loops  []loop // the elements that are being written, outermost first
	out    []byte
	taken  int // the bytes of the values that have been read for out
	faults []*Error

	hidings   []hiding // a stack of those in force at each level
	names     []name   // a stack of the keys of objects that are flattened into
	nameText  []byte
	redacted  []byte
	generated []byte
	members   []member // of an envelope
	clock     clock
	block     []byte // what is left of the memory that results are cut from
}

var runs = sync.Pool{New: func() any { return new(run) }}

func startRun(data []byte) *run {
	r := runs.Get().(*run)
	r.cursor.data = data
	return r
}

// finish ends the pass, and reports whether the text was valid.
func (r *run) finish() bool {
	err := r.cursor.finish()
	if err != nil {
		r.faults = append(r.faults, err)
	}
	return err == nil
}

// blockSize is how much memory the results of a stage are allocated in, unless they are large.
const blockSize = 16 << 10

// result returns a copy of the output that may be kept.
func (r *run) result() []byte {
	n := len(r.out)
	if n > blockSize/8 {
		return slices.Clone(r.out)
	}
	if n > len(r.block) {
		r.block = make([]byte, blockSize)
	}
	result := r.block[:n:n]
	r.block = r.block[n:]
	copy(result, r.out)
	return result
}

// release returns the run to the pool, holding on to none of the payload.
func (r *run) release() {
	clear(r.cells)
	clear(r.members)
	r.cursor, r.faults, r.taken = cursor{}, nil, 0
	r.cells, r.members, r.out, r.hidings, r.nameText = r.cells[:0], r.members[:0], r.out[:0], r.hidings[:0], r.nameText[:0]
	runs.Put(r)
}
