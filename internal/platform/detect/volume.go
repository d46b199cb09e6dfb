package detect

import (
	"fmt"
	"math"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
)

const (
	// windowBuckets is how many steps a window slides by in its own length.
	windowBuckets = 5
	// A spike has spikeRatio times the usual count in most of its buckets, or floodRatio in all.
	spikeRatio, floodRatio = 2, 5
	// noiseBuckets is the memory of the dispersion.
	noiseBuckets = 100 * windowBuckets
)

// condition is the state of a stream's volume.
type condition string

const (
	normal condition = ""
	spike  condition = "spike"
	drop   condition = "drop"
)

// learningSpeed is low for a fault, so that one that lasts becomes usual only after many hours.
var learningSpeed = map[condition]float64{normal: 1, spike: 0.1, drop: 0.02}

// volume is the detector of spikes and drops in one stream.
type volume struct {
	Rhythm rhythm
	// Dispersion is the variance of a window's count, as a multiple of that of independent events.
	Dispersion float64
	// Active counts the buckets that have had events.
	Active int
	// Missed is how many events were expected since the last one.
	Missed float64
	State  condition
	// Calm counts the buckets since State was last seen.
	Calm int

	pending []uint32 // the counts of the buckets that are not yet judged
	window  []bucket
}

// bucket is a count, and the range of what was expected of it.
type bucket struct {
	start            time.Time
	count, low, high float64
}

func (v *volume) count(bucket int) {
	for len(v.pending) <= bucket {
		v.pending = append(v.pending, 0)
	}
	v.pending[bucket]++
}

// slide moves the window on by a bucket. The level learns from the one that leaves, since it
// is known by then whether that was part of a fault.
func (v *volume) slide(start time.Time) {
	b := bucket{start: start}
	if len(v.pending) > 0 {
		b.count, v.pending = float64(v.pending[0]), v.pending[1:]
	}
	if len(v.window) == windowBuckets {
		if old := v.window[0]; v.State != drop || old.count > 0 {
			v.Rhythm.follow(old.start, old.count, learningSpeed[v.State])
		}
		v.window = append(v.window[:0], v.window[1:]...)
	}
	b.low, b.high = v.Rhythm.predict(start)
	v.Rhythm.record(start, b.count)
	if v.Missed += b.low; b.count > 0 {
		v.Active, v.Missed = v.Active+1, 0
	}
	v.window = append(v.window, b)
}

// total sums the window, and counts its buckets that are high enough for a spike.
func (v *volume) total() (sum bucket, high int) {
	for _, b := range v.window {
		sum.count, sum.low, sum.high = sum.count+b.count, sum.low+b.low, sum.high+b.high
		if b.count > spikeRatio*b.high {
			high++
		}
	}
	return sum, high
}

// deviation is in standard deviations of independent events. The roots make it the same at any rate.
func deviation(count, usual float64) float64 { return 2 * (math.Sqrt(count) - math.Sqrt(usual)) }

// classify says what the window shows, and whether it is well clear of the present state.
func (v *volume) classify(c *Config) (found condition, recovered bool) {
	sum, high := v.total()
	limit, least := c.SpikeThreshold*math.Sqrt(max(v.Dispersion, 1)), float64(c.MinimumEvents)
	switch steady := v.Active >= levelBuckets/2; {
	case v.Rhythm.Learnt < levelBuckets:
	case sum.count >= least && deviation(sum.count, sum.high) > limit && (high > windowBuckets/2 || sum.count > floodRatio*sum.high):
		return spike, false
	case steady && sum.low >= least && sum.count < c.DropThreshold*sum.low && deviation(sum.count, sum.low) < -limit,
		steady && sum.count == 0 && v.Missed >= max(least, limit*limit): // a silence of several windows
		return drop, false
	}
	if v.State == drop {
		return normal, sum.count > (1+c.DropThreshold)/2*sum.low
	}
	return normal, sum.count <= (1+spikeRatio)/2.0*sum.high || sum.count < least
}

func (v *volume) learnNoise() {
	sum, _ := v.total()
	n := v.Rhythm.Learnt - windowBuckets // The first predictions were made from nothing.
	if n <= 0 || sum.high < 1 {
		return
	}
	square := math.Pow(deviation(sum.count, (sum.low+sum.high)/2), 2)
	if n > levelBuckets {
		square = min(square, 6*max(v.Dispersion, 1)) // The start of a fault is no noise.
	}
	v.Dispersion += (square - v.Dispersion) / float64(min(n, noiseBuckets))
}

// judgeVolume judges the window that ends with the next bucket.
func (s *stream) judgeVolume(c *Config, start time.Time, length time.Duration) (reports []report) {
	v, end := &s.Volume, start.Add(length)
	if v.slide(start); len(v.window) < windowBuckets {
		return nil
	}
	found, recovered := v.classify(c)
	if v.Calm++; !recovered {
		v.Calm = 0
	}
	if v.State != normal && (v.Calm >= windowBuckets || found != normal && found != v.State) {
		r := s.about(alert.Volume, string(v.State), "", end)
		r.ended, v.State = true, normal
		reports = append(reports, r)
	}
	if found != normal {
		v.State = found
		reports = append(reports, s.describeVolume(c, end))
	} else if v.State == normal {
		v.learnNoise()
	}
	return reports
}

func (s *stream) describeVolume(c *Config, at time.Time) report {
	r := s.about(alert.Volume, string(s.Volume.State), "", at)
	sum, _ := s.Volume.total()
	usual := sum.low
	switch r.Severity = alert.Medium; {
	case s.Volume.State == spike:
		usual = sum.high
		ratio := sum.count / max(usual, 1)
		if r.Title = fmt.Sprintf("%s rose to %s their usual volume", s.ID, times(ratio)); ratio >= 10 {
			r.Severity = alert.High
		}
	case sum.count == 0:
		r.Title, r.Severity = fmt.Sprintf("%s have stopped", s.ID), alert.High
	default:
		r.Title = fmt.Sprintf("%s dropped %.0f%%", s.ID, math.Floor(100*(1-sum.count/usual)))
	}
	r.Description = fmt.Sprintf("There were %.0f in the last %s, where about %s are usual at this time of day.", sum.count, span(c.Window), figure(usual))
	r.Details = map[string]any{"condition": s.Volume.State, "count": sum.count, "expected": math.Round(usual*10) / 10, "windowSeconds": c.Window.Seconds()}
	return r
}
