// Package detect watches the events for changes in their volume, their schema and their
// values, and raises alerts. It needs no key and no network.
package detect

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/braid-go/braid/internal/platform/envelope"
)

// Config is the detectors' settings. A zero stands for the value in [Defaults].
type Config struct {
	// Window is the span of time in which events are counted.
	Window time.Duration
	// SpikeThreshold is how many standard deviations from the usual count make a spike or a drop.
	SpikeThreshold float64
	// DropThreshold is the fraction of the usual count below which there is a drop.
	DropThreshold float64
	// MinimumEvents is the fewest events that make a spike, and the fewest that a drop must have been expected to have.
	MinimumEvents int
	// VolumeInterval is how often the volume is judged.
	VolumeInterval time.Duration

	// SampleSize is how many events a stream's schema is learnt from before it is judged.
	SampleSize int
	// SchemaInterval is how often fields and their values are judged.
	SchemaInterval time.Duration

	// OutlierThreshold is how many standard deviations from a field's usual value make an outlier.
	OutlierThreshold float64
	// MinimumValues is how many values of a field are learnt before it is judged.
	MinimumValues int

	// Observers are each called with every event that the leading instance reads, unredacted.
	// They hold up the detectors, so they must not wait. They must neither keep nor change an event's bytes.
	Observers []func(envelope.Event)
}

// Defaults returns the settings that docs/detect.md has measured.
func Defaults() Config { return Config{}.withDefaults() }

func (c Config) withDefaults() Config {
	c.Window = cmp.Or(c.Window, 5*time.Minute)
	c.SpikeThreshold = cmp.Or(c.SpikeThreshold, 3.4)
	c.DropThreshold = cmp.Or(c.DropThreshold, 0.4)
	c.MinimumEvents = cmp.Or(c.MinimumEvents, 10)
	c.VolumeInterval = cmp.Or(c.VolumeInterval, 30*time.Second)
	c.SampleSize = cmp.Or(c.SampleSize, 200)
	c.SchemaInterval = cmp.Or(c.SchemaInterval, 10*time.Second)
	c.OutlierThreshold = cmp.Or(c.OutlierThreshold, 5)
	c.MinimumValues = cmp.Or(c.MinimumValues, 200)
	return c
}

// Check says which setting is out of range.
func (c Config) Check() error {
	switch c = c.withDefaults(); {
	case c.Window < 100*time.Millisecond || c.Window > time.Hour:
		return errors.New("--detect.statistical.window-minutes must be from 0.002 to 60")
	case c.VolumeInterval > 100*c.Window:
		return errors.New("--detect.statistical.check-interval-ms must be at most 100 windows")
	case !(c.DropThreshold > 0 && c.DropThreshold < 1):
		return errors.New("--detect.statistical.drop-threshold must be between 0 and 1")
	case !(c.SpikeThreshold > 0 && c.OutlierThreshold > 0) || math.IsInf(c.SpikeThreshold+c.OutlierThreshold, 0):
		return errors.New("--detect.statistical.spike-threshold and --detect.content.threshold must be positive")
	case min(c.MinimumEvents, c.SampleSize, c.MinimumValues) < 0 || min(c.VolumeInterval, c.SchemaInterval) < 0:
		return errors.New("the counts and intervals of --detect must not be negative")
	}
	return nil
}
