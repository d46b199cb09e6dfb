package detect

import (
	"slices"
	"time"
)

const (
	slotLength = 15 * time.Minute
	daySlots   = int64(24 * time.Hour / slotLength)
	// daysKept is how many days the median of a slot is taken over.
	daysKept = 7
	// levelBuckets is the memory of the level.
	levelBuckets = 6 * windowBuckets
)

// rhythm predicts the count of a bucket: what that time of day usually has, scaled by how the
// last half hour has compared with its own prediction.
type rhythm struct {
	// Days has the mean count of a bucket in each slot of the day, on the last days.
	Days map[int64][]float32
	// Slot is the one in progress, which has had Sum events in Buckets.
	Slot         int64
	Sum, Buckets float64
	// Actual and Predicted are moving averages of the count and of the prediction before scaling.
	Actual, Predicted float64
	Learnt            int
}

func slotOf(t time.Time) int64 { return t.UnixNano() / int64(slotLength) }

// daily returns the lower and the upper median of a slot. Until there are three days to
// outvote an odd one, the recent level has a vote.
func (r *rhythm) daily(t time.Time) (low, high float64) {
	votes := append(make([]float32, 0, daysKept), r.Days[slotOf(t)%daySlots]...)
	if len(votes) < 3 {
		votes = append(votes, float32(r.Actual))
	}
	slices.Sort(votes)
	return float64(votes[(len(votes)-1)/2]), float64(votes[len(votes)/2])
}

// predict returns the range of the usual count of the bucket that begins at t.
func (r *rhythm) predict(t time.Time) (low, high float64) {
	const prior = 0.5 // keeps a few events in a quiet night from scaling the morning
	low, high = r.daily(t)
	scale := (r.Actual + prior) / (r.Predicted + prior)
	return low * scale, high * scale
}

// record adds a bucket to its day, however odd it is: what happens on most days is usual.
func (r *rhythm) record(t time.Time, count float64) {
	if slot := slotOf(t); slot != r.Slot {
		if r.Buckets > 0 {
			if r.Days == nil {
				r.Days = map[int64][]float32{}
			}
			days := r.Days[r.Slot%daySlots]
			days = append(days, float32(r.Sum/r.Buckets))
			r.Days[r.Slot%daySlots] = days[max(0, len(days)-daysKept):]
		}
		if slot > r.Slot+2 && len(r.Days[slot%daySlots]) == 0 {
			r.Learnt = 0 // After a long pause, the old level says nothing of an unknown time of day.
		}
		r.Slot, r.Sum, r.Buckets = slot, 0, 0
	}
	r.Sum += count
	r.Buckets++
}

// follow moves the level toward a bucket, at a speed from 0 to 1.
func (r *rhythm) follow(t time.Time, count, speed float64) {
	r.Learnt++
	weight := speed / float64(min(r.Learnt, levelBuckets))
	r.Actual += weight * (count - r.Actual)
	if low, high := r.daily(t); r.Learnt <= levelBuckets {
		r.Predicted = r.Actual
	} else {
		r.Predicted += weight * ((low+high)/2 - r.Predicted)
	}
}
