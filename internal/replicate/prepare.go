package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	sizeLimit     = "max.message.bytes"
	timestampType = "message.timestamp.type"
)

// inherited are the settings that a new destination takes from the source.
var inherited = []string{"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms", sizeLimit}

// prepare makes sure that the destination can hold an exact copy of the source.
func prepare(ctx context.Context, from, to *side, config Config) error {
	if err := checkClusters(ctx, from, to, config.ExactlyOnce); err != nil {
		return err
	}
	needed, err := from.partitions(ctx)
	if err != nil {
		return err
	}
	have, err := to.partitions(ctx)
	if errors.Is(err, errMissing) {
		if err = createLike(ctx, from, to, needed); err == nil {
			config.Logger.Info("created the destination", "topic", to.Topic, "partitions", needed)
			return nil
		}
		if errors.Is(err, kerr.TopicAlreadyExists) { // Another member of the group was quicker.
			have, err = to.partitions(ctx)
		}
	}
	if err != nil {
		return err
	}
	if have < needed {
		return fmt.Errorf("%v has too few partitions, %d for the source's %d: add partitions, or name another topic", to, have, needed)
	}
	return checkSettings(ctx, from, to, config)
}

func checkClusters(ctx context.Context, from, to *side, exactlyOnce bool) error {
	source, err := from.identify(ctx)
	if err != nil {
		return err
	}
	destination, err := to.identify(ctx)
	if err != nil {
		return err
	}
	if exactlyOnce && source != destination {
		return fmt.Errorf("an exactly-once copy needs both topics in one cluster, since a transaction cannot span two, "+
			"but the source is in %s and the destination in %s: copy at least once instead", source, destination)
	}
	if source == destination && from.Topic == to.Topic {
		return fmt.Errorf("topic %q would be copied onto itself, since both sides are cluster %s: name another destination", from.Topic, source)
	}
	return nil
}

func createLike(ctx context.Context, from, to *side, partitions int32) error {
	source, err := from.settings(ctx)
	if err != nil {
		return fmt.Errorf("%v %w, and cannot be modelled on the source, so create it first: %w", to, errMissing, err)
	}
	wanted := settings{timestampType: "CreateTime"} // whatever the cluster's default is
	for _, name := range inherited {
		if value, ok := source[name]; ok {
			wanted[name] = value
		}
	}
	return to.create(ctx, partitions, wanted)
}

// checkSettings checks as much as it is allowed to read: the right to copy a
// topic does not include the right to see its settings.
func checkSettings(ctx context.Context, from, to *side, config Config) error {
	source, sourceErr := from.settings(ctx)
	destination, destinationErr := to.settings(ctx)
	for _, err := range []error{sourceErr, destinationErr} {
		if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return err
		}
	}
	if destination[timestampType] == "LogAppendTime" {
		return fmt.Errorf("%v would rewrite timestamps: set its %s to CreateTime, from LogAppendTime", to, timestampType)
	}
	needed, _ := strconv.Atoi(source[sizeLimit])
	if limit, err := strconv.Atoi(destination[sizeLimit]); err == nil && limit < needed {
		return fmt.Errorf("%v would refuse the source's largest records: raise its %s from %d to %d", to, sizeLimit, limit, needed)
	}
	if kept := destination.retention(); sourceErr == nil && kept < source.retention() {
		if err := checkRetention(ctx, from, to, config, kept); err != nil {
			return err
		}
	}
	if err := cmp.Or(destinationErr, sourceErr); err != nil {
		config.Logger.Warn("the destination's size limit, timestamp type and retention were not fully checked", "error", err)
	}
	return nil
}

// checkRetention fails if the next record to be copied from a partition is older than the destination keeps any.
func checkRetention(ctx context.Context, from, to *side, config Config, kept time.Duration) error {
	now, since := time.Now(), time.UnixMilli(0)
	if config.MaxAge > 0 {
		if config.MaxAge <= kept {
			return nil
		}
		since = now.Add(-config.MaxAge)
	}
	// In this order, a record that comes meanwhile does not look old.
	lasting, err := from.offsetsAt(ctx, now.Add(-kept))
	if err != nil {
		return err
	}
	wanted, err := from.offsetsAt(ctx, since)
	if err != nil {
		return err
	}
	copied, err := from.committed(ctx, config.Group)
	if err != nil {
		return err
	}
	for partition, offset := range lasting {
		if max(wanted[partition], copied[partition]) < offset {
			return fmt.Errorf("%v would delete records older than %v as soon as they are copied, since they keep their timestamps: "+
				"raise its retention.ms to the source's, or leave such records out with a maximum age", to, kept)
		}
	}
	return nil
}
