package embedding

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect"
	"github.com/braid-go/braid/internal/platform/detect/model"
	"github.com/braid-go/braid/internal/platform/envelope"
)

const (
	// minBaseline is how many vectors of a type are learnt before its events are judged.
	minBaseline = 30
	// batchSize and maxText, in bytes, keep a request far below the limits of hosted providers.
	batchSize = 32
	maxText   = 1000
	// shortText fits a model of 512 tokens, as a token has at least a byte.
	shortText = 500
)

// Detector embeds samples of the events that it observes, and raises alerts.
type Detector struct {
	config  Config
	alerts  *alert.Store
	secrets detect.Secrets
	sampler sampler
	store   store

	// The rest belongs to check.
	// waiting is the samples that an outage of the database has kept from being judged.
	waiting map[string]*reservoir
	// pausedUntil is when a provider that has asked for a pause is called again.
	pausedUntil time.Time
}

// Open brings the table of vectors up to date. config must have passed its Check.
func Open(ctx context.Context, config Config, db *database.DB, alerts *alert.Store, secrets detect.Secrets) (*Detector, error) {
	store, err := openStore(ctx, db, config.Model)
	if err != nil {
		return nil, fmt.Errorf("open the embeddings: %w", err)
	}
	return &Detector{
		config: config, alerts: alerts, secrets: secrets, store: store,
		sampler: sampler{size: config.SampleSize, types: map[string]*reservoir{}},
	}, nil
}

// Observe offers an event for the next check's sample. It never waits for the provider.
func (d *Detector) Observe(e envelope.Event) { d.sampler.add(e) }

// Service returns the service that makes the checks.
func (d *Detector) Service(log *slog.Logger) *model.Service {
	return model.NewService("embed", d.config.Interval, d.check, log)
}

// check judges what has been sampled since the last one. Samples outlast an outage of the database,
// and are dropped at any other failure. Types are taken in random order, so none is always left out.
func (d *Detector) check(ctx context.Context) error {
	if d.waiting == nil {
		d.waiting = d.sampler.take()
	}
	err := d.examineWaiting(ctx)
	if !ack.IsUnavailable(err) {
		d.waiting = nil
	}
	return err
}

func (d *Detector) examineWaiting(ctx context.Context) (rejected error) {
	if len(d.waiting) == 0 || time.Now().Before(d.pausedUntil) {
		return nil
	}
	if err := d.store.expire(ctx, time.Now()); err != nil {
		return err
	}
	for eventType, sample := range d.waiting {
		if err := d.examine(ctx, sample.events); blamesInput(err) {
			rejected = err
		} else if err != nil {
			refusal, _ := errors.AsType[model.Refusal](err)
			d.pausedUntil = time.Now().Add(refusal.Pause)
			return err
		}
		delete(d.waiting, eventType)
	}
	return rejected
}

// blamesInput reports whether an error may be due to one type's texts. llama.cpp answers 500 to a long one.
func blamesInput(err error) bool {
	refusal, _ := errors.AsType[model.Refusal](err)
	return refusal.Pause == 0 && slices.Contains([]int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError,
	}, refusal.Status)
}

// examine judges events of one type by its baseline, and then adds them to it. Outliers are
// added too: a few hardly move the centre, and a lasting change becomes the new normal.
func (d *Detector) examine(ctx context.Context, sample []envelope.Event) error {
	events, vectors, err := d.embed(ctx, sample)
	if err != nil || len(events) == 0 {
		return err
	}
	usual, err := d.store.baseline(ctx, events[0].Type, len(vectors[0]))
	if err != nil {
		return err
	}
	return d.store.db.Transact(ctx, func(ctx context.Context) error { // so that a second try counts nothing twice
		if usual.size >= minBaseline {
			if err := d.judge(ctx, usual, events, vectors); err != nil {
				return err
			}
		}
		return d.store.add(ctx, events[0].Type, vectors)
	})
}

// embed returns the events that have something to show, and their vectors. It reads the secrets anew for each request.
func (d *Detector) embed(ctx context.Context, sample []envelope.Event) (events []envelope.Event, vectors []vector, _ error) {
	for batch := range slices.Chunk(sample, batchSize) {
		secrets, err := d.secrets(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("read which fields are hidden: %w", err)
		}
		var texts []string
		for _, e := range batch {
			if text := model.Text(e.Payload, secrets, maxText); text != "" {
				events, texts = append(events, e), append(texts, text)
			}
		}
		if len(texts) == 0 {
			continue
		}
		more, err := vectorsOf(ctx, d.config.Endpoint, texts)
		if blamesInput(err) && shorten(texts) { // Some servers refuse a text that is too long for the model, and do not cut it.
			more, err = vectorsOf(ctx, d.config.Endpoint, texts)
		}
		if err != nil {
			return nil, nil, err
		}
		if vectors = append(vectors, more...); len(more[0]) != len(vectors[0]) {
			return nil, nil, errors.New("the provider has changed the size of its embeddings during a check")
		}
	}
	return events, vectors, nil
}

// shorten cuts texts to shortText, and reports whether any was longer.
func shorten(texts []string) (cut bool) {
	for i, text := range texts {
		texts[i], cut = model.Cut(text, shortText), cut || len(text) > shortText
	}
	return cut
}

// judge raises one finding for all the outliers, which tells of the farthest.
func (d *Detector) judge(ctx context.Context, usual baseline, events []envelope.Event, vectors []vector) error {
	var (
		outliers int
		worst    envelope.Event
		farthest float64
	)
	for i, v := range vectors {
		if distance := v.distance(usual.centre); distance > d.config.Threshold {
			if outliers++; distance > farthest {
				worst, farthest = events[i], distance
			}
		}
	}
	if outliers == 0 {
		return nil
	}
	severity := alert.Medium
	if outliers > 1 && 2*outliers > len(events) {
		severity = alert.High
	}
	// Of vectors of length 1, this is the mean distance from their centre.
	mean := max(1-usual.centre.length(), 0)
	return d.alerts.Raise(ctx, alert.Finding{
		Key: worst.Type, Detector: alert.Embedding, Severity: severity, Count: outliers, Quiet: max(time.Hour, 2*d.config.Interval),
		EventType: worst.Type, Source: worst.Source, EventID: worst.ID, Sample: worst.Payload,
		Title: "Unusual content in " + worst.Type,
		Description: fmt.Sprintf("Sampled events that are unlike the usual ones of their type: %d of %d. The farthest is at a cosine distance of %.2f, where %.2f is usual.",
			outliers, len(events), farthest, mean),
		Details: map[string]any{
			"distance": farthest, "usualDistance": mean, "threshold": d.config.Threshold,
			"outliers": outliers, "sampled": len(events), "baselineSize": usual.size, "model": d.config.Model,
		},
	})
}
