package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// patience bounds each question to a cluster, with the client's retries.
const patience = 10 * time.Second

// side is the source or the destination, with the questions that a copy asks of it.
type side struct {
	Endpoint
	role   string
	client *kgo.Client
	admin  *kadm.Client // closes client
}

func newSide(role string, e Endpoint) (*side, error) {
	client, err := kgo.NewClient(slices.Concat(e.Options, []kgo.Opt{
		kgo.SeedBrokers(e.Brokers...),
		kgo.MetadataMinAge(10 * time.Millisecond), // Answers are cached for this long.
	})...)
	if err != nil {
		return nil, fmt.Errorf("create the client of the %s: %w", role, err)
	}
	return &side{Endpoint: e, role: role, client: client, admin: kadm.NewClient(client)}, nil
}

func (s *side) String() string { return fmt.Sprintf("%s topic %q", s.role, s.Topic) }

// identify connects, and returns what tells the cluster from any other, by
// whichever address it was reached.
func (s *side) identify(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Ping tries each address once. Other requests retry, and so hide the cause.
	if err := s.client.Ping(ctx); err != nil {
		return "", s.unreachable(strings.Join(s.Brokers, ","), err)
	}
	cluster, err := s.admin.BrokerMetadata(ctx)
	if err != nil {
		return "", fmt.Errorf("look up the brokers of the %s: %w", s.role, err)
	}
	var advertised []string
	for _, b := range cluster.Brokers {
		advertised = append(advertised, net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))))
	}
	addresses := strings.Join(advertised, ",")
	if err := s.reachAny(ctx, cluster.Brokers); err != nil {
		return "", s.unreachable(addresses+", which it advertises", err)
	}
	return cmp.Or(cluster.Cluster, addresses), nil
}

// reachAny succeeds as soon as one of the brokers answers.
func (s *side) reachAny(ctx context.Context, brokers kadm.BrokerDetails) (err error) {
	answers := make(chan error, len(brokers))
	for _, b := range brokers {
		go func() {
			_, err := s.client.Broker(int(b.NodeID)).Request(ctx, kmsg.NewPtrApiVersionsRequest())
			answers <- err
		}()
	}
	for range brokers {
		if err = <-answers; err == nil {
			break
		}
	}
	return err
}

func (s *side) unreachable(address string, err error) error {
	hint := ""
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		hint = "the broker hung up, so check the TLS and SASL settings and the password: "
	case errors.Is(err, context.DeadlineExceeded):
		hint = fmt.Sprintf("no answer within %v: ", patience)
	}
	return fmt.Errorf("cannot connect to the %s at %s: %s%w", s.role, address, hint, err)
}

var errMissing = errors.New("does not exist")

// partitions returns how many the topic has, or errMissing.
func (s *side) partitions(ctx context.Context) (int32, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cluster, err := s.admin.Metadata(ctx, s.Topic)
	topic := cluster.Topics[s.Topic]
	switch err := cmp.Or(err, topic.Err); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return 0, fmt.Errorf("%v %w at %s", s, errMissing, strings.Join(s.Brokers, ","))
	case err != nil:
		return 0, fmt.Errorf("look up %v: %w", s, err)
	}
	return int32(len(topic.Partitions)), nil
}

// offsetsAt returns each partition's first offset whose record is of that time or later, or else its end.
func (s *side) offsetsAt(ctx context.Context, at time.Time) (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listed, err := s.admin.ListOffsetsAfterMilli(ctx, max(at.UnixMilli(), 0), s.Topic)
	if err := cmp.Or(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("list the offsets of %v: %w", s, err)
	}
	return s.own(listed.Offsets()), nil
}

// committed returns a group's offsets in the partitions.
func (s *side) committed(ctx context.Context, group string) (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetched, err := s.admin.FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetch the offsets of group %q: %w", group, err)
	}
	return s.own(fetched.Offsets()), nil
}

func (s *side) own(all kadm.Offsets) map[int32]int64 {
	offsets := map[int32]int64{}
	for partition, offset := range all[s.Topic] {
		offsets[partition] = offset.At
	}
	return offsets
}

// settings are a topic's configuration in effect, with the broker's defaults.
type settings map[string]string

// retention returns the age at which records are deleted, which is the greatest there is if none are known to be.
func (s settings) retention() time.Duration {
	millis, err := strconv.ParseInt(s["retention.ms"], 10, 64)
	if err != nil || millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) || !strings.Contains(s["cleanup.policy"], "delete") {
		return math.MaxInt64
	}
	return time.Duration(millis) * time.Millisecond
}

func (s *side) settings(ctx context.Context) (settings, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	described, err := s.admin.DescribeTopicConfigs(ctx, s.Topic)
	topic, missing := described.On(s.Topic, nil)
	if err := cmp.Or(err, missing, topic.Err); err != nil {
		return nil, fmt.Errorf("read the settings of %v: %w", s, err)
	}
	found := settings{}
	for _, config := range topic.Configs {
		if config.Value != nil {
			found[config.Key] = *config.Value
		}
	}
	return found, nil
}

// create makes the topic with the cluster's default replication factor.
func (s *side) create(ctx context.Context, partitions int32, with settings) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	configs := map[string]*string{}
	for name, value := range with {
		configs[name] = &value
	}
	created, err := s.admin.CreateTopic(ctx, partitions, -1, configs, s.Topic)
	if err != nil {
		return fmt.Errorf("create %v: %w", s, &kadm.ErrAndMessage{Err: err, ErrMessage: created.ErrMessage})
	}
	return nil
}
