package cli

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/braid-go/braid/internal/platform/detect"
)

// registerDetect adds the settings of the detectors.
func registerDetect(flags *pflag.FlagSet, c *detect.Config) {
	*c = detect.Defaults()
	for _, f := range []struct {
		name  string
		value pflag.Value
		usage string
	}{
		{"statistical.window-minutes", inUnits(&c.Window, time.Minute), "the `minutes` over which events are counted"},
		{"statistical.spike-threshold", inUnits(&c.SpikeThreshold, 1), "the standard `deviations` from the usual count that make a spike or a drop"},
		{"statistical.drop-threshold", inUnits(&c.DropThreshold, 1), "the `fraction` of the usual count below which there is a drop"},
		{"statistical.minimum-events", inUnits(&c.MinimumEvents, 1), "the fewest `events` that are judged"},
		{"statistical.check-interval-ms", inUnits(&c.VolumeInterval, time.Millisecond), "the `milliseconds` between checks of volume"},
		{"schema.sample-size", inUnits(&c.SampleSize, 1), "the `events` that a schema is learnt from"},
		{"schema.check-interval-ms", inUnits(&c.SchemaInterval, time.Millisecond), "the `milliseconds` between checks of fields and their values"},
		{"content.threshold", inUnits(&c.OutlierThreshold, 1), "how rare an outlier is, in standard `deviations`"},
		{"content.minimum-values", inUnits(&c.MinimumValues, 1), "the `values` of a field that are learnt before it is judged"},
	} {
		flags.Var(f.value, "detect."+f.name, f.usage)
	}
}

// positive is a flag's number above zero, which is stored as a multiple of a unit.
type positive[T int | float64 | time.Duration] struct {
	value *T
	unit  T
}

func inUnits[T int | float64 | time.Duration](value *T, unit T) pflag.Value {
	return positive[T]{value, unit}
}

func (p positive[T]) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if n *= float64(p.unit); err != nil || !(n < math.MaxInt64) || T(n) <= 0 {
		return errors.New("it takes a number above zero")
	}
	*p.value = T(n)
	return nil
}

func (p positive[T]) String() string {
	return strconv.FormatFloat(float64(*p.value)/float64(p.unit), 'f', -1, 64)
}

func (positive[T]) Type() string { return "number" }
