package detect

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/envelope"
)

const (
	// tailSize is how many of the largest values describe a field's tail.
	tailSize = 32
	// valuesKept is the memory of a field.
	valuesKept = 50_000
	// recentWeight is that of a value in the recent mean, and recentSpread is the deviation
	// of that mean, as a share of the deviation of a value.
	recentWeight, recentSpread = 0.1, 0.23
	// risingWeight is that of a change in their average, which is above counterRising for a counter.
	risingWeight, counterRising = 0.04, 0.5
	// isolation is how many values lie between outliers that are no run.
	isolation = 100
	// severeRatio is that of an outlier of high severity to the usual value.
	severeRatio = 30
)

// Magnitudes are logarithms, and so are these ratios.
var (
	overUsual   = math.Log(3)   // of an outlier to the usual value, at least
	overTail    = math.Log(1.5) // of an outlier to the start of the tail, at least
	shiftRatio  = math.Log(4)   // of a shifted mean to the usual one, at least
	leastMoment = math.Log(1e9) // of a timestamp
)

// labelWords end the names of numbers that are no quantities.
var labelWords = strings.Fields("id uuid code zip zipcode postcode phone telephone number no port timestamp ts at date epoch seq sequence offset version revision year status hash key sku")

// lastWord matches that of a path, in snake case, camel case or capitals.
var lastWord = regexp.MustCompile(`([A-Z]?[a-z]+|[A-Z]+s?)[^A-Za-z]*$`)

func isLabel(path string) bool { return endsIn(path, labelWords) }

// endsIn reports whether the last word of a path is one of the words, or its plural.
func endsIn(path string, words []string) bool {
	match := lastWord.FindStringSubmatch(path)
	return match != nil && slices.ContainsFunc(words, func(word string) bool {
		return strings.EqualFold(match[1], word) || strings.EqualFold(match[1], word+"s")
	})
}

// values is the detector of outliers in one numeric field. It works on the logarithm of the
// magnitude, and leaves zeros out.
type values struct {
	// Label is set if the field is no quantity: its name says so, or it is vast and all but constant, as a timestamp is.
	Label bool
	// Count, Mean, Variance and Tail, which has the largest in ascending order, are of the values that are remembered.
	Count          int
	Mean, Variance float64
	Tail           []float64
	// Limit is the largest that is no outlier.
	Limit float64
	// Recent is how far the last few are from Mean, and Shifted is for how many that has been far.
	Recent  float64
	Shifted int
	// Calm counts the values since the last outlier.
	Calm      int
	Negatives int
	// Rising is a moving average of the direction of change, which is near 1 for a counter or a clock.
	Previous, Rising float64
}

// oddity is how a value is unusual.
type oddity string

const (
	usual    oddity = ""
	outlier  oddity = "outlier"
	shifted  oddity = "shift"
	negative oddity = "negative"
)

// add judges a value that is not zero, and learns from it.
func (v *values) add(c *Config, x float64) (odd oddity) {
	size := math.Log(math.Abs(x))
	if v.Count >= c.MinimumValues && v.Rising < counterRising {
		if v.Label = v.Mean > leastMoment && v.Variance < 1e-3; !v.Label {
			odd = v.classify(c, x, size)
		}
	}
	if x != v.Previous {
		v.Rising += risingWeight * (math.Copysign(1, x-v.Previous) - v.Rising)
	}
	v.Previous = x
	if x < 0 {
		v.Negatives++
	}
	switch v.Calm++; {
	case v.Shifted > 5*c.MinimumValues:
		*v = values{} // This is how the field is from now on.
	case v.Shifted > 0:
	case odd != outlier:
		v.learn(c, size)
	case v.Calm > isolation:
		v.learn(c, v.Limit) // Outliers that keep coming, one by one, widen what is usual.
	}
	if odd == outlier {
		v.Calm = 0
	}
	return odd
}

func (v *values) classify(c *Config, x, size float64) oddity {
	far := max(shiftRatio, (c.OutlierThreshold+1)*recentSpread*math.Sqrt(v.Variance))
	v.Recent += recentWeight * (min(max(size-v.Mean, -3*far), 3*far) - v.Recent) // No one value makes a shift.
	if v.Shifted++; math.Abs(v.Recent) < far {
		v.Shifted = 0
	}
	switch {
	case x < 0 && v.Negatives == 0 && v.Count >= 5*c.MinimumValues:
		return negative
	case size > v.Limit:
		return outlier
	case v.Shifted > 0:
		return shifted
	}
	return usual
}

func (v *values) learn(c *Config, size float64) {
	if v.Count == valuesKept { // Half of the values have half of the tail.
		for i := range len(v.Tail) / 2 {
			v.Tail[i] = v.Tail[2*i]
		}
		v.Count, v.Tail = v.Count/2, v.Tail[:max(len(v.Tail)/2, 1)] // That of a bounded field never fills again.
	}
	v.Count++
	step := size - v.Mean
	v.Mean += step / float64(v.Count)
	v.Variance += (step*(size-v.Mean) - v.Variance) / float64(v.Count)
	// After a halving, the tail fills again only with values that belong in it.
	if v.Count <= tailSize || size > v.Tail[0] {
		i, _ := slices.BinarySearch(v.Tail, size)
		if v.Tail = slices.Insert(v.Tail, i, size); len(v.Tail) > tailSize {
			v.Tail = slices.Delete(v.Tail, 0, 1)
		}
	} else if v.Count%64 != 0 {
		return
	}
	v.Limit = v.limit(c)
}

// limit extends the tail as a power law (Hill's estimator) to where a value is as rare as one
// beyond the threshold is in a normal distribution. So it is close for a bounded field, and
// far for a heavy tail.
func (v *values) limit(c *Config) float64 {
	start, excess := v.Tail[0], 0.0
	for _, size := range v.Tail {
		excess += (size - start) / float64(len(v.Tail))
	}
	rarity := max(math.Erfc(c.OutlierThreshold/math.Sqrt2)/2, 1e-300)
	reach := excess * math.Log(float64(len(v.Tail))/float64(v.Count)/rarity)
	return max(start+max(reach, overTail), v.Mean+overUsual)
}

// judgeValue notes a number if it is unusual for its field.
func (d *detector) judgeValue(s *stream, f *field, owner, path string, raw []byte, e *envelope.Event) {
	if f.Values == nil {
		f.Values = &values{Label: isLabel(path)}
	}
	v := f.Values
	if v.Label {
		return
	}
	x, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || x == 0 {
		return
	}
	typical := math.Exp(v.Mean)
	odd := v.add(&d.config, x)
	if odd == usual || v.Count == 0 {
		return
	}
	r := s.about(alert.Content, "value", path, e.Timestamp)
	r.Severity, r.Count = alert.Medium, 1
	if odd == outlier && math.Abs(x)/typical >= severeRatio {
		r.Severity = alert.High
	}
	if earlier := d.noted[r.Key]; earlier != nil {
		if earlier.Count++; earlier.Severity == alert.High || r.Severity != alert.High {
			return
		}
		r.At, r.Count = earlier.At, earlier.Count
	} else if len(d.noted) >= maxNoted {
		return
	}
	r.owner, r.EventID, r.Sample, r.Quiet = owner, e.ID, sampleOf(e), time.Hour
	describeValue(&r, s.ID, odd, x, typical, math.Exp(v.Recent))
	d.noted[r.Key] = &r
}

func describeValue(r *report, id streamID, odd oddity, x, typical, shift float64) {
	r.Description = fmt.Sprintf("%s is %s in one of the %s, where about %s is usual.", r.Field, strconv.FormatFloat(x, 'g', 15, 64), id, figure(typical))
	r.Details = map[string]any{"condition": odd, "value": x, "usual": figureValue(typical)}
	switch odd {
	case negative:
		r.Title = r.Field + " is negative for the first time"
	case shifted:
		r.Title = fmt.Sprintf("%s has moved to about %s its usual value", r.Field, times(shift))
	default:
		r.Title = fmt.Sprintf("%s is %s its usual value", r.Field, times(math.Abs(x)/typical))
	}
}
