package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/envelope"
)

// The bounds on memory.
const (
	maxStreams      = 2000
	maxFields       = 100_000
	maxStreamFields = 1000
	maxName         = 256 // bytes of a type, a source or a path
	maxPending      = 720 // buckets that wait to be judged
	maxNoted        = 200 // findings of fields between two checks
	// forgetAfter is how long a stream that has no events is remembered.
	forgetAfter = 14 * 24 * time.Hour
)

// streamID names a stream: the events of one type from one source.
type streamID struct{ Type, Source string }

func (id streamID) String() string {
	return id.Type + " events from " + cmp.Or(id.Source, "an unnamed source")
}

// stream is what has been learnt of one. Here and below, exported fields are those that are saved.
type stream struct {
	ID       streamID
	Topic    string // that of its last event
	LastSeen time.Time
	Volume   volume
	Root     field
	Fields   int
}

// report is a finding, or the end of its condition.
type report struct {
	alert.Finding
	ended bool
	// owner is the path of the object that has the last key in Field.
	owner string
	// stored is set for a noted finding whose alert has been raised. Its Count is of the values since.
	stored bool
}

// about begins the report on a condition of the stream, or of one of its fields.
func (s *stream) about(detector alert.Detector, condition, path string, at time.Time) report {
	return report{Finding: alert.Finding{
		Key: fmt.Sprintf("%q %q %q %s", s.ID.Type, s.ID.Source, path, condition), Detector: detector,
		EventType: s.ID.Type, Source: s.ID.Source, Field: path, At: at,
		Quiet: forgetAfter, // The detector says when the condition ends.
	}}
}

// detector is all three detectors. It does no I/O, reads no clock, and is not safe for concurrent use.
type detector struct {
	config  Config
	streams map[streamID]*stream
	fields  int
	// first is the first bucket whose events are all counted, and next the first that is not yet judged.
	first, next int64
	// noted has the findings of single events since the last check, by their keys.
	noted map[string]*report
	// examples counts the events that traits have kept since the last check.
	examples int
}

func newDetector(config Config, now time.Time) *detector {
	d := &detector{config: config.withDefaults(), streams: map[streamID]*stream{}, noted: map[string]*report{}}
	d.skipTo(d.bucketOf(now) + 1)
	return d
}

func (d *detector) bucket() time.Duration { return d.config.Window / windowBuckets }

func (d *detector) bucketOf(t time.Time) int64 { return t.UnixNano() / int64(d.bucket()) }

// skipTo leaves the volume before a bucket unjudged and unlearnt.
func (d *detector) skipTo(bucket int64) {
	d.first, d.next = bucket, bucket
	for _, s := range d.streams {
		s.Volume.pending, s.Volume.window = nil, nil
	}
}

// observe learns from an event, whose timestamp must not be in the future, and returns its stream.
func (d *detector) observe(e *envelope.Event) *stream {
	id := streamID{e.Type[:min(len(e.Type), maxName)], e.Source[:min(len(e.Source), maxName)]}
	s := d.streams[id]
	if s == nil {
		if len(d.streams) >= maxStreams {
			d.evict()
		}
		id = streamID{string([]byte(id.Type)), string([]byte(id.Source))} // Not to keep the rest of a long name.
		s = &stream{ID: id}
		d.streams[id] = s
	}
	if e.Timestamp.After(s.LastSeen) {
		s.LastSeen = e.Timestamp.UTC() // Not every zone can be saved.
	}
	bucket := d.bucketOf(e.Timestamp)
	if bucket >= d.next+maxPending {
		d.skipTo(bucket + 1)
	}
	if bucket >= d.first {
		s.Volume.count(int(max(bucket-d.next, 0))) // A late event counts when it comes.
	}
	d.walk(s, e)
	return s
}

// evict forgets the tenth of the streams that have had the fewest events, so that a flood of
// new names displaces only its like.
func (d *detector) evict() {
	all := slices.SortedFunc(maps.Values(d.streams), func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.Root.Objects, b.Root.Objects), a.LastSeen.Compare(b.LastSeen))
	})
	for _, s := range all[:(len(all)+9)/10] {
		d.forget(s)
	}
}

// keepTo forgets the streams of other topics, which would seem to have stopped.
func (d *detector) keepTo(topics []string) {
	for _, s := range d.streams {
		if !slices.Contains(topics, s.Topic) {
			d.forget(s)
		}
	}
}

func (d *detector) forget(s *stream) {
	d.fields -= s.Fields
	delete(d.streams, s.ID)
}

// judgeVolume judges the buckets that end by a time, before which all events must have been observed.
func (d *detector) judgeVolume(until time.Time) (reports []report) {
	end := d.bucketOf(until)
	if end > d.next+maxPending {
		d.skipTo(end + 1)
	}
	latest := map[string]int{} // A long backlog makes one report of a condition, not one a bucket.
	for ; d.next < end; d.next++ {
		start := time.Unix(0, d.next*int64(d.bucket()))
		for _, s := range d.streams {
			for _, r := range s.judgeVolume(&d.config, start, d.bucket()) {
				if i, ok := latest[r.Key]; ok && !r.ended && reports[i].Severity == r.Severity {
					reports[i].Count++
				} else {
					latest[r.Key], r.Count = len(reports), 1
					reports = append(reports, r)
				}
			}
		}
	}
	return reports
}

// storeNoted has store raise the noted findings that are new, or have grown more severe. Their repeats wait for the next check.
func (d *detector) storeNoted(store func([]report) error) error {
	var fresh []report
	for _, r := range d.noted {
		if !r.stored {
			fresh = append(fresh, *r)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := store(fresh); err != nil {
		return err
	}
	for _, r := range fresh {
		d.noted[r.Key].stored, d.noted[r.Key].Count = true, 0
	}
	return nil
}

// judgeFields returns the drift that lasts, and the outliers since the last call that have not been stored.
func (d *detector) judgeFields(now time.Time) (reports []report) {
	if d.fields >= maxFields {
		d.evict()
	}
	for _, s := range d.streams {
		if now.Sub(s.LastSeen) > forgetAfter {
			d.forget(s)
			continue
		}
		check := driftCheck{config: &d.config, stream: s, now: now}
		check.within(container{field: &s.Root})
		reports = append(reports, check.reports...)
		fields := s.Root.descendants()
		d.fields, s.Fields = d.fields+fields-s.Fields, fields
	}
	for _, r := range d.noted {
		if r.Count > 0 {
			reports = append(reports, *r)
		}
	}
	clear(d.noted)
	d.examples = 0
	return reports
}
