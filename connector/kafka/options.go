package kafka

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// reserved names client options that a user may not pass, and the remedy.
type reserved struct {
	options []string
	remedy  string
}

var reservedByBoth = []reserved{
	{[]string{"SeedBrokers"}, "set Brokers"},
	{[]string{"WithContext"}, "the pipeline decides when the client stops"},
	{[]string{"TransactionalID"}, "set a source's ExactlyOnce"},
	{[]string{"ConsumeTopics", "ConsumePartitions", "ConsumeRegex"}, "set a source's Topics or Pattern"},
	{[]string{"ConsumerGroup", "ShareGroup"}, "set a source's Group"},
}

var reservedBySource = []reserved{
	{
		[]string{"DisableAutoCommit", "GreedyAutoCommit", "AutoCommitMarks", "AutoCommitInterval", "AutoCommitCallback"},
		"the source commits what is finished, as often as CommitInterval says",
	},
	{
		[]string{"OnPartitionsAssigned", "OnPartitionsRevoked", "OnPartitionsLost", "BlockRebalanceOnPoll", "AdjustFetchOffsetsFn", "OnOffsetsFetched"},
		"the source handles rebalances itself",
	},
	{
		[]string{"ConsumeStartOffset", "ConsumeResetOffset"},
		"set StartAtEnd for a new group, or reset an existing group's offsets",
	},
	{[]string{"WithPools"}, "the source reuses what it safely can"},
	{[]string{"FetchIsolationLevel"}, "the source always reads committed records"},
	{[]string{"WithDecompressor", "MaxDecompressBatchBytes"}, "the source bounds decompression itself: set BufferBytes"},
}

var reservedBySink = []reserved{
	{[]string{"RequiredAcks", "DisableIdempotentWrite"}, "the sink is always idempotent, with acks=all"},
	{
		[]string{"RecordRetries", "RecordDeliveryTimeout", "AllowIdempotentProduceCancellation", "StopProducerOnDataLossDetected"},
		"the sink waits out an outage, for as long as the pipeline runs",
	},
	{[]string{"ProducerLinger"}, "set Linger"},
	{[]string{"DefaultProduceTopic", "DefaultProduceTopicAlways"}, "set Topic"},
	{[]string{"RecordPartitioner"}, "set KeepPartition, or give messages kafka.Partition metadata"},
	{[]string{"MaxBufferedRecords", "MaxBufferedBytes", "ManualFlushing"}, "the pipeline's in-flight limits bound what is buffered"},
}

var reservedByTransactions = []reserved{
	{[]string{"MaxVersions"}, "an exactly-once source chooses the versions of its requests"},
}

// faults collects what is wrong with a configuration.
type faults struct {
	config string
	all    []error
}

func (f *faults) add(field, format string, args ...any) {
	f.all = append(f.all, fmt.Errorf("kafka.%s.%s %s", f.config, field, fmt.Sprintf(format, args...)))
}

func (f *faults) err() error { return errors.Join(f.all...) }

func (f *faults) checkTopic(field, topic string) {
	if err := CheckTopicName(topic); err != nil {
		f.add(field, "is wrong: %v", err)
	}
}

// checkClient checks the brokers and the user's options. own is what the
// connector adds to them.
func (f *faults) checkClient(brokers []string, options []kgo.Opt, rules []reserved, own ...kgo.Opt) {
	if len(brokers) == 0 || slices.Contains(brokers, "") {
		f.add("Brokers", "needs at least one address, and no empty one: write each as host:port")
	} else if strings.Contains(strings.Join(brokers, ""), ",") {
		f.add("Brokers", "has an address with a comma: give each host:port as an element of its own")
	} else if err := kgo.ValidateOpts(kgo.SeedBrokers(brokers...)); err != nil {
		f.add("Brokers", "is wrong: %v: write each as host:port", err)
	}
	if slices.Contains(options, nil) {
		f.add("Options", "holds nil: remove it")
		return
	}
	before := len(f.all)
	for _, option := range options {
		maker := makerOf(option)
		for _, rule := range slices.Concat(reservedByBoth, rules) {
			for _, name := range rule.options {
				if slices.Contains(maker, name) {
					f.add("Options", "may not hold kgo.%s: %s", name, rule.remedy)
				}
			}
		}
	}
	if len(f.all) == before {
		if err := kgo.ValidateOpts(slices.Concat(options, own)...); err != nil {
			f.add("Options", "is refused by the client: %v", err)
		}
	}
}

// makerOf returns the parts of the name of the closure that an option wraps, one
// of which is the kgo function that made it. Options are otherwise opaque until
// a client is running, and by then a later one hides an earlier one.
func makerOf(option kgo.Opt) []string {
	v := reflect.ValueOf(option)
	if v.Kind() != reflect.Struct || v.NumField() == 0 || v.Field(0).Kind() != reflect.Func {
		return nil
	}
	parts := strings.Split(runtime.FuncForPC(v.Field(0).Pointer()).Name(), ".")
	// Inlining puts the callers' names in front, and those are the user's.
	return parts[max(0, len(parts)-2):]
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopicName says what is wrong with a name that Kafka would not take for a topic.
func CheckTopicName(topic string) error {
	if !topicName.MatchString(topic) || topic == "." || topic == ".." {
		return fmt.Errorf("%.60q is not a topic name: use 1 to 249 letters, digits, '.', '_' and '-'", topic)
	}
	return nil
}

func matchesAny(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := regexp.MatchString(pattern, topic) // The client has checked the pattern.
		return matches
	})
}
