package detect

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/platform/alert"
)

var reportSeed = flag.Uint64("report", 0, "print the whole evaluation, on the seeds from this one on")

// evaluated has the settings under evaluation, which flags can change from their defaults.
var evaluated Config

func init() {
	flag.Float64Var(&evaluated.SpikeThreshold, "spike-threshold", 0, "evaluate this threshold")
	flag.Float64Var(&evaluated.DropThreshold, "drop-threshold", 0, "evaluate this threshold")
	flag.IntVar(&evaluated.SampleSize, "sample-size", 0, "evaluate this sample size")
}

// plantMinutes is how long a planted anomaly lasts, and so how long there is to find it.
const plantMinutes = 15

// score is the outcome of the runs of one kind of stream.
type score struct {
	planted, found map[string]int
	// falseAlerts has the number a day, for each run.
	falseAlerts []float64
}

func newScore() *score { return &score{planted: map[string]int{}, found: map[string]int{}} }

func (s *score) add(kind string, found bool) {
	if s.planted[kind]++; found {
		s.found[kind]++
	}
}

func (s *score) share(kind string) float64 { return float64(s.found[kind]) / float64(s.planted[kind]) }

func (s *score) row(name string, kinds []string) string {
	cells, sum := []string{name}, 0.0
	for _, kind := range kinds {
		cells = append(cells, fmt.Sprintf("%.1f%%", 100*s.share(kind)))
	}
	for _, n := range s.falseAlerts {
		sum += n
	}
	cells = append(cells, fmt.Sprint(s.planted[kinds[0]]), fmt.Sprintf("%.2f / %.2f", sum/float64(len(s.falseAlerts)), slices.Max(s.falseAlerts)))
	return "| " + strings.Join(cells, " | ") + " |"
}

func minute(m int) time.Time { return monday.Add(time.Duration(m) * time.Minute) }

var (
	volumeKinds   = []string{"3x spike", "80% drop", "outage"}
	volumeFactors = []float64{3, 0.2, 0}
)

// runVolume plants one anomaly at a random time in every eight hours, from the first day on.
func (s *score) runVolume(seed uint64, shape string, perMinute float64, days int) {
	const period = 8 * 60
	random := rand.New(rand.NewPCG(seed, uint64(perMinute)))
	rates, d := traffic(random, shape, perMinute, days), newDetector(evaluated, minute(-1))
	watched := &stream{}
	d.streams[watched.ID] = watched
	open, kinds, falseAlerts := map[string]bool{}, []int{0, 1, 2}, 0
	for from := 0; from < len(rates); from += period {
		if from%dayMinutes == 0 {
			random.Shuffle(3, func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind, start, found := kinds[from/period%3], from+45+random.IntN(period-45-plantMinutes-windowBuckets), false
		for m := from; m < from+period; m++ {
			during := m >= start && m < start+plantMinutes
			if during {
				rates[m] *= volumeFactors[kind]
			}
			watched.Volume.pending = []uint32{uint32(poisson(random, rates[m]))}
			for _, r := range d.judgeVolume(minute(m + 1)) {
				planted := m >= start && m < start+plantMinutes+windowBuckets && strings.HasSuffix(r.Key, string(spike)) == (kind == 0)
				if opens := !r.ended && !open[r.Key]; opens && planted && !found {
					found = during
				} else if opens {
					falseAlerts++
				}
				open[r.Key] = !r.ended
			}
		}
		s.add(volumeKinds[kind], found)
	}
	s.falseAlerts = append(s.falseAlerts, float64(falseAlerts)/float64(days))
}

var fieldKinds = []string{"appears", "vanishes", "changes type", "10x, lasting", "10x, one value"}

// plant returns a change to payloads, and the alert that it must cause.
func plant(kind string, random *rand.Rand) (change func(map[string]string), detector alert.Detector, path string) {
	path = []string{"total", "currency", "paid", "customerId", "address", "items"}[random.IntN(6)]
	switch kind {
	case "appears":
		share := []float64{1, 0.5, 0.2}[random.IntN(3)]
		return func(m map[string]string) {
			if random.Float64() < share {
				m["discount"] = "5"
			}
		}, alert.SchemaDrift, "discount"
	case "vanishes":
		return func(m map[string]string) { delete(m, path) }, alert.SchemaDrift, path
	case "changes type":
		return func(m map[string]string) {
			if value, ok := m[path]; ok && value[0] == '"' {
				m[path] = "978"
			} else if ok {
				m[path] = strconv.Quote(value)
			}
		}, alert.SchemaDrift, path
	}
	done := false
	return func(m map[string]string) {
		digits := strings.Trim(m["total"], `"`)
		if total, _ := strconv.ParseFloat(digits, 64); !done {
			m["total"], done = strings.Replace(m["total"], digits, fmt.Sprintf("%.2f", 10*total), 1), kind == "10x, one value"
		}
	}, alert.Content, "total"
}

// runFields counts the alerts of a clean stream. At even intervals it plants each kind of
// anomaly in a copy of the detector, as restored from its saved baselines.
func (s *score) runFields(t *testing.T, seed uint64, distribution string, texts bool, perMinute float64, days, trials int) {
	random := rand.New(rand.NewPCG(seed, uint64(perMinute)))
	rates, orders := traffic(random, "wave", perMinute, days+1), shop{random: random, total: totals[distribution]}
	if texts {
		orders.texts = rand.New(rand.NewPCG(seed, 0))
	}
	play := func(d *detector, orders *shop, m int, change func(map[string]string)) []report {
		for range poisson(random, rates[m]) {
			members := orders.members(minute(m))
			change(members)
			d.observe(order(minute(m), object(members)))
		}
		return d.judgeFields(minute(m + 1))
	}
	d, lastSeen, falseAlerts := newDetector(evaluated, monday), map[string]time.Time{}, 0
	for m := range days * dayMinutes {
		for _, r := range play(d, &orders, m, func(map[string]string) {}) {
			if !r.ended && r.At.Sub(lastSeen[r.Key]) > r.Quiet { // as if each alert were resolved at once
				falseAlerts++
			}
			if lastSeen[r.Key] = r.At; r.ended {
				delete(lastSeen, r.Key)
			}
		}
		if (m+1)%(days*dayMinutes/trials) != 0 {
			continue
		}
		for _, kind := range fieldKinds {
			change, detector, path := plant(kind, random)
			copied, branch, found := restarted(t, d, minute(m)), orders, false
			for later := m + 1; later <= m+plantMinutes && !found; later++ {
				found = slices.ContainsFunc(play(copied, &branch, later, change), func(r report) bool { return r.Detector == detector && r.Field == path })
			}
			s.add(kind, found)
		}
	}
	s.falseAlerts = append(s.falseAlerts, float64(falseAlerts)/float64(days))
}

func (s *score) check(t *testing.T, name string, kinds []string) {
	for _, kind := range kinds {
		assert.GreaterOrEqual(t, s.share(kind), 0.95, "%s: %s", name, kind)
	}
	assert.LessOrEqual(t, slices.Max(s.falseAlerts), 1.0, "%s: false alerts a day", name)
}

func TestPlantedAnomaliesAreFound(t *testing.T) {
	for shape := range shapes {
		for _, perMinute := range []float64{20, 1000} {
			s := newScore()
			for seed := range uint64(4) {
				s.runVolume(seed, shape, perMinute, 10)
			}
			s.check(t, fmt.Sprint(shape, perMinute), volumeKinds)
		}
	}
	for _, texts := range []bool{false, true} {
		s := newScore()
		s.runFields(t, 1, "normal", texts, 15, 1, 6)
		s.check(t, fmt.Sprint("fields, with strings: ", texts), fieldKinds)
	}
}

// TestReport prints the tables of docs/detect.md.
func TestReport(t *testing.T) {
	if *reportSeed == 0 {
		t.Skip("give -report a seed")
	}
	t.Run("volume", func(*testing.T) {
		for _, shape := range []string{"wave", "office"} {
			for _, perMinute := range []float64{1, 5, 10, 20, 100, 1000} {
				s := newScore()
				for seed := range uint64(20) {
					s.runVolume(*reportSeed+seed, shape, perMinute, 14)
				}
				fmt.Println(s.row(fmt.Sprintf("%s, %v", shape, perMinute), volumeKinds))
			}
		}
	})
	t.Run("fields", reportFields(false))
	t.Run("strings", reportFields(true))
}

func reportFields(texts bool) func(*testing.T) {
	return func(t *testing.T) {
		for _, c := range []struct {
			distribution string
			perMinute    float64
		}{
			{"normal", 2}, {"normal", 20}, {"normal", 100}, {"uniform", 20}, {"price list", 20},
			{"lognormal 0.3", 20}, {"lognormal 0.5", 20}, {"lognormal 1", 20}, {"Pareto 1.5", 20},
		} {
			s := newScore()
			for seed := range uint64(2) {
				s.runFields(t, *reportSeed+seed, c.distribution, texts, c.perMinute, 3, 54)
			}
			fmt.Println(s.row(fmt.Sprintf("%s, %v", c.distribution, c.perMinute), fieldKinds))
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	orders, d := shop{random: rand.New(rand.NewPCG(1, 1)), total: totals["normal"]}, newDetector(Config{}, minute(-1))
	var payloads []string
	for range 1000 {
		payloads = append(payloads, object(orders.members(monday)))
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if d.observe(order(monday, payloads[i%len(payloads)])); i%10_000 == 0 {
			d.judgeFields(monday)
		}
	}
}
