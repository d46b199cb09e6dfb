package detect

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const dayMinutes = 24 * 60

// shapes give the rate at an hour of the day, as a share of the mean.
var shapes = map[string]func(hour float64) float64{
	"wave": func(hour float64) float64 { return 1 + 0.6*math.Sin((hour-9)*math.Pi/12) },
	"office": func(hour float64) float64 { // five times the night's rate, with ramps of about two hours
		return 0.375 + 1.5/(1+math.Exp(2*(8-hour)))/(1+math.Exp(2*(hour-18)))
	},
}

// traffic returns the expected number of events in each minute: a daily shape, a level for each
// day, a wander of 10% over an hour, and a dozen bursts a day of 10 to 60 s at 2 to 5 times the rate.
func traffic(random *rand.Rand, shape string, perMinute float64, days int) []float64 {
	rates := make([]float64, days*dayMinutes)
	var wander, level, today float64
	for m := range rates {
		if m%dayMinutes == 0 {
			today = 0.15 * random.NormFloat64()
		}
		level += (today - level) / 120
		wander += -wander/60 + 0.1*math.Sqrt(2.0/60)*random.NormFloat64()
		rates[m] = perMinute * shapes[shape](float64(m%dayMinutes)/60) * math.Exp(level+wander)
	}
	for range 12 * days {
		start, length, factor := random.IntN(60*len(rates)-60), 10+random.IntN(51), 2+3*random.Float64()
		rate := rates[start/60]
		for second := start; second < start+length; second++ {
			rates[second/60] += rate * (factor - 1) / 60
		}
	}
	return rates
}

func poisson(random *rand.Rand, mean float64) (n int) {
	if mean > 100 {
		return int(math.Round(mean + math.Sqrt(mean)*random.NormFloat64()))
	}
	for sum := random.ExpFloat64(); sum < mean; sum += random.ExpFloat64() {
		n++
	}
	return n
}

// totals are the distributions of an order's total.
var totals = map[string]func(*rand.Rand) float64{
	"normal":        func(r *rand.Rand) float64 { return 100 + 20*r.NormFloat64() },
	"uniform":       func(r *rand.Rand) float64 { return 20 + 80*r.Float64() },
	"price list":    func(r *rand.Rand) float64 { return []float64{9.99, 9.99, 19, 19, 19, 29, 49}[r.IntN(7)] },
	"lognormal 0.3": func(r *rand.Rand) float64 { return 50 * math.Exp(0.3*r.NormFloat64()) },
	"lognormal 0.5": func(r *rand.Rand) float64 { return 50 * math.Exp(0.5*r.NormFloat64()) },
	"lognormal 1":   func(r *rand.Rand) float64 { return 50 * math.Exp(r.NormFloat64()) },
	"Pareto 1.5":    func(r *rand.Rand) float64 { return 10 * math.Exp(r.ExpFloat64()/1.5) },
}

// shop makes the payloads of orders.
type shop struct {
	random *rand.Rand
	total  func(*rand.Rand) float64
	serial int
	// texts, if it is set, draws labels to add, and puts the total in a string. The rest of the orders stays the same.
	texts *rand.Rand
}

// members returns those of the next payload as JSON, by their names.
func (s *shop) members(at time.Time) map[string]string {
	r := s.random
	s.serial++
	m := map[string]string{
		"serial": fmt.Sprint(s.serial), "customerId": fmt.Sprint(int(math.Exp(14 * r.Float64()))), "placed": fmt.Sprint(at.UnixMilli()),
		"total": fmt.Sprint(math.Round(100*s.total(r)) / 100), "currency": `"EUR"`, "paid": "true", "referrer": "null",
		"items": "[" + strings.Repeat(fmt.Sprintf(`,{"sku":"a","quantity":%d}`, 1+int(r.ExpFloat64())), 1+r.IntN(3))[1:] + "]",
		"tags":  fmt.Sprintf(`{"%c%c%c%c":true}`, 'a'+r.IntN(26), 'a'+r.IntN(26), 'a'+r.IntN(26), 'a'+r.IntN(26)),
	}
	for _, optional := range []struct {
		name, value string
		share       float64
	}{
		{"address", `{"city":"Oslo"}`, 0.9},
		{"referrer", `"ad"`, 0.5},
		{"coupon", `"SPRING"`, 0.3 * shapes["wave"](float64(at.Hour()))},
		{"gift", `{"wrapped":true}`, 0.02},
		{"note", `"ring twice"`, 0.001},
	} {
		if r.Float64() < optional.share {
			m[optional.name] = optional.value
		}
	}
	if s.texts != nil {
		total, _ := strconv.ParseFloat(m["total"], 64)
		m["total"] = fmt.Sprintf(`"%.2f"`, total)
		maps.Copy(m, labels(s.texts, at))
	}
	return m
}

// labels returns strings that look like numbers and are no quantities. Most have rare values that are far from the rest.
func labels(r *rand.Rand, at time.Time) map[string]string {
	mostly := func(usual, rare string) string {
		if r.IntN(500) == 0 {
			return strconv.Quote(rare)
		}
		return strconv.Quote(usual)
	}
	return map[string]string{
		"account":    mostly(fmt.Sprint(1000+r.IntN(9000)), fmt.Sprint(r.Int64N(1e12))),
		"postcode":   mostly(fmt.Sprintf("%04d", r.IntN(2000)), "99950"),
		"mobile":     mostly(fmt.Sprint(40_000_000+r.IntN(1e7)), "4915112345678"),
		"appVersion": mostly(fmt.Sprintf("%d.%d", 1+at.Day()%2*9, r.IntN(12)), "2026.1"),
		"browser":    mostly([]string{"17.4", "17.4.1", "16.7.2", "18.0.1"}[r.IntN(4)], "124.0"),
		"search":     mostly([]string{"boots", "socks", "42", "9.5"}[r.IntN(4)], "1299.99"),
		"sent":       fmt.Sprintf(`"%d.%03d"`, at.Unix(), r.IntN(1000)),
	}
}

func object(members map[string]string) string {
	var pairs []string
	for name, value := range members {
		pairs = append(pairs, `"`+name+`":`+value)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}
