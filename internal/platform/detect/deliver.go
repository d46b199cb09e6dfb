package detect

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/mapping"
)

// deliverBatch is how many reports a transaction stores.
const deliverBatch = 100

// deliver stores the reports that are due, in transactions that transact makes, and keeps those that it could not.
func (t *term) deliver(ctx context.Context, transact func(context.Context, func(context.Context) error) error) error {
	if len(t.due) == 0 {
		return nil
	}
	redactor, err := SecretsOf(t.service.platform.Versions)(ctx)
	for err == nil && len(t.due) > 0 {
		part := t.due[:min(len(t.due), deliverBatch)]
		if err = transact(ctx, func(ctx context.Context) error { return t.service.store(ctx, part, redactor) }); err == nil {
			t.due = t.due[len(part):]
		}
	}
	return err
}

// settle stores what a term that has ended has found and learnt. If another instance has led
// since, the baselines are that one's. The findings still stand, as their events will not be
// read again, but for those of a volume that the other may have had a share of.
func (t *term) settle(ctx context.Context) error {
	lease := t.service.lease
	err := t.deliver(ctx, lease.whileHeld)
	if err == nil {
		err = t.save(ctx)
	}
	if !errors.Is(err, errNotLeader) {
		return err
	}
	t.due = slices.DeleteFunc(t.due, func(r report) bool { return r.Detector == alert.Volume && r.At.After(lease.until) })
	return t.deliver(ctx, lease.db.Transact)
}

// storeNow stores findings that stand whoever leads.
func (s *Service) storeNow(ctx context.Context, reports []report) error {
	redactor, err := SecretsOf(s.platform.Versions)(ctx)
	if err != nil {
		return err
	}
	return s.platform.DB.Transact(ctx, func(ctx context.Context) error { return s.store(ctx, reports, redactor) })
}

func (s *Service) store(ctx context.Context, reports []report, redactor *mapping.Redactor) (err error) {
	for _, r := range reports {
		if r.ended {
			err = s.platform.Alerts.End(ctx, r.Detector, r.Key)
		} else if finding, ok := r.redacted(redactor); ok {
			err = s.platform.Alerts.Raise(ctx, finding)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// redacted returns the finding without what is secret. There is none for a field inside a
// hidden object, whose very keys are a part of its value.
func (r report) redacted(redactor *mapping.Redactor) (alert.Finding, bool) {
	f := r.Finding
	if r.owner != "" && redactor.Hides(r.owner) {
		return f, false
	}
	if f.Detector == alert.Content && redactor.Hides(f.Field) {
		f.Severity, f.Title, f.Details = alert.Medium, f.Field+" has an unusual value", nil
		f.Description = "A pipeline masks or excludes this field, so its values are not shown."
	}
	if f.Sample != nil {
		var err error
		if f.Sample, err = redactor.Apply(f.Sample); err != nil {
			f.Sample = nil
		}
	}
	return f, true
}

// publish writes the alerts of every detector that have changed to their topic, keyed by their IDs.
func (s *Service) publish(ctx context.Context) error {
	return s.platform.Alerts.Publish(ctx, func(ctx context.Context, alerts []alert.Alert) error {
		var records []*kgo.Record
		for _, a := range alerts {
			value, err := json.Marshal(a)
			if err != nil {
				return err
			}
			records = append(records, &kgo.Record{Topic: alert.Topic, Key: strconv.AppendInt(nil, a.ID, 10), Value: value})
		}
		if err := s.platform.Cluster.Ensure(ctx, alert.Topic); err != nil {
			return err
		}
		return s.platform.Cluster.Produce(ctx, records...)
	})
}
