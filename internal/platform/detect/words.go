package detect

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// figure writes an estimate with about three digits.
func figure(x float64) string {
	if size := math.Abs(x); size >= 100 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// times writes a ratio, as in "3.2x" and "47x".
func times(ratio float64) string {
	if ratio < 10 {
		return strconv.FormatFloat(ratio, 'g', 2, 64) + "x"
	}
	return figure(math.Round(ratio)) + "x"
}

// span writes a duration to follow "in the last".
func span(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%.3g seconds", d.Seconds())
	}
	return fmt.Sprintf("%.3g minutes", d.Minutes())
}

// figureValue is the number that figure writes.
func figureValue(x float64) float64 {
	rounded, _ := strconv.ParseFloat(figure(x), 64)
	return min(rounded, math.MaxFloat64) // JSON has no infinity.
}
