package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/live"
	"github.com/braid-go/braid/topology"
)

func TestOutputsAndDeadLettersAreStamped(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		old := time.Now().Add(-time.Hour)
		f.kafka.Produce(f.in, &kgo.Record{Value: []byte(`{"n": "x"}`), Timestamp: old}, &kgo.Record{
			Key: []byte("k"), Value: []byte(`{"n":"1"}`), Timestamp: old,
			Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}, {Key: envelope.HeaderVersion, Value: []byte("9")}},
		})
		stamps := func(version string, offset int64) []string {
			return []string{"braid-pipeline=" + f.name, "braid-pipeline-version=" + version, "braid-event-id=" + envelope.RecordID(message.Origin{Topic: f.in, Offset: offset})}
		}
		f.start()
		f.create(f.definition(false, "TO_LONG"))
		f.deploy(1)
		output, letter := f.kafka.Await(f.out, 1)[0], f.kafka.Await(f.letters, 1)[0]
		assert.Equal(f, []string{"k", `{"m":1}`, `{"n": "x"}`}, []string{string(output.Key), string(output.Value), string(letter.Value)})
		assert.Equal(f, append([]string{"trace=t"}, stamps("1", 1)...), headers(output))
		assert.Subset(f, headers(letter), append(stamps("1", 0), "braid-stage=map", "braid-attempts=1"))
		assert.True(f, output.Timestamp.After(old) && letter.Timestamp.After(old))

		f.do(200, "PUT", "", f.definition(false, "NONE"))
		f.deploy(2)
		f.kafka.Produce(envelope.ReplayTopic(f.name), &kgo.Record{Key: output.Key, Value: letter.Value, Headers: letter.Headers})
		assert.ElementsMatch(f, stamps("2", 0), headers(f.kafka.Await(f.out, 2)[1]))

		f.do(204, "DELETE", "", "")
		f.create(f.definition(false, "NONE"))
		f.deploy(1)
		assert.Len(f, f.outputs(), 4, "a new pipeline reads the source from its start, but not the old replays")
	})
}

func TestPauseDrainsAndResumeGoesOn(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		r := f.start()
		f.create(strings.Replace(f.definition(true, "NONE"), "{", `{"enabled":false,`, 1))
		event := `{"id":"evt_1","type":"t","source":"s","timestamp":"2026-01-02T03:04:05Z","payload":{"n":1},"status":"RECEIVED"}`
		f.send(event, `{"n":2}`)
		assert.Equal(f, catalog.Paused, f.deploy(1).State)
		assert.Empty(f, r.Pipelines())
		assert.EqualValues(f, 2, f.runtime().Lag)

		f.do(200, "POST", "/resume", "")
		assert.Contains(f, string(f.outputs()[0].Value), `"payload":{"m":1}`)
		assert.Equal(f, []string{`{"n":2}`}, kafkatest.Values(f.kafka.Read(f.letters)))
		var views []catalog.RunnerView
		f.eventually(func() bool {
			views = f.runtime().Runners
			return len(views) == 1 && views[0].Stats.Stage("write").Succeeded == 1
		})
		assert.Contains(f, views[0].Nodes, live.Node{Name: "write", Kind: "sink", System: "kafka", Topic: f.out})
		assert.Contains(f, views[0].Edges, live.Edge{From: "map", To: "dead-letter", Channel: "dead-letter", DeadLetters: true})

		f.do(200, "POST", "/pause", "")
		f.eventually(func() bool { return len(r.Pipelines()) == 0 })
		assert.Empty(f, r.Troubles())
		f.send(event)
		f.do(200, "POST", "/resume", "")
		assert.Len(f, f.outputs(), 2)
	})
}

type brokenSink struct{ connector.Sink }

func (brokenSink) Open(context.Context, connector.Host) (connector.Writer, error) {
	return nil, errors.New("no right to write")
}

// breaking makes the deployments that broken chooses fail as they start.
func breaking(broken func(catalog.Deployment) bool) func(*Runner) {
	return func(r *Runner) {
		r.build = func(d catalog.Deployment) (*topology.Topology, error) {
			if !broken(d) {
				return build(r.cluster, d)
			}
			ch := topology.NewChannel[[]byte]("records")
			return topology.New(topology.Read("read", r.cluster.Source(d.Group, d.Sources()...), codec.Bytes(), ch),
				topology.Write("write", ch, codec.Bytes(), brokenSink{r.cluster.Sink(d.DestinationTopic)}))
		}
	}
}

func TestAFailedStartOnOneRunnerRestoresTheOldVersionOnAll(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		runners := []*Runner{f.start(), f.start(breaking(func(d catalog.Deployment) bool { return d.Version.Version == 2 }))}
		f.create(f.definition(false, "NONE"))
		f.deploy(1)
		f.do(200, "PUT", "", f.definition(false, "TO_STRING"))
		assert.Contains(f, f.deploy(2).Error, "no right to write")
		assert.Equal(f, catalog.Active, f.do(200, "GET", "/versions/1", "").State)
		deployments, err := f.catalog.Deployments(f.Context())
		require.NoError(f, err)
		for _, r := range runners {
			f.eventually(func() bool { return r.current()[f.name].snapshot().generation == deployments[f.name].Generation })
		}
		f.send(`{"n":1}`)
		assert.Equal(f, []string{`{"m":1}`}, kafkatest.Values(f.outputs()))
	})
}

func TestACrashedPipelineRestartsAndStopsNoOther(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		var broken atomic.Bool
		r := f.start(breaking(func(d catalog.Deployment) bool { return d.Name == f.name && broken.Load() }))
		f.create(f.definition(false, "NONE"))
		f.deploy(1)
		broken.Store(true)
		r.Pipelines()[f.name].Stop()
		f.eventually(func() bool { return strings.Contains(r.Troubles()[f.name], "no right to write") })
		assert.True(f, r.Health().Ready)

		other := *f
		other.name, other.out = kafkatest.Name("other"), f.kafka.Topic(1)
		other.create(other.definition(false, "NONE"))
		other.deploy(1)
		f.send(`{"n":1}`)
		f.kafka.Await(other.out, 1)

		broken.Store(false)
		f.kafka.Await(f.out, 1)
		f.eventually(func() bool { return len(r.Troubles()) == 0 })
	})
}

func TestPipelinesRunOnWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		r := f.start()
		f.create(f.definition(false, "NONE"))
		f.deploy(1)
		before := r.Pipelines()[f.name]
		rename := func(from, to string) {
			_, err := f.db.Do(f.Context(), "ALTER TABLE "+from+" RENAME TO "+to)
			require.NoError(f, err)
		}
		rename("braid_catalog", "away")
		f.eventually(func() bool { return !r.Health().Ready })
		f.send(`{"n":1}`)
		f.kafka.Await(f.out, 1)
		rename("away", "braid_catalog")
		f.eventually(func() bool { return r.Health().Ready })
		assert.Same(f, before, r.Pipelines()[f.name])
	})
}

func TestDeploysUnderLoadLoseAndDuplicateNothing(t *testing.T) {
	var cases sync.WaitGroup // They mostly wait, so they run beside each other however few the cores.
	t.Parallel()
	for runners := 1; runners <= 2; runners++ {
		cases.Go(func() {
			t.Run(fmt.Sprint("runners=", runners), func(t *testing.T) { eachFixture(t, func(f *fixture) { f.switchUnderLoad(runners) }) })
		})
	}
	cases.Wait()
}

func (f *fixture) switchUnderLoad(runners int) {
	for range runners {
		f.start()
	}
	f.create(f.definition(false, "NONE"))
	f.deploy(1)
	f.do(200, "PUT", "", f.definition(false, "TO_STRING"))
	stop := f.load()
	for i := range 20 {
		require.Equal(f, catalog.Active, f.deploy(2-i%2).State)
		before := f.kafka.Ends(f.out)
		f.eventually(func() bool { return !maps.Equal(before, f.kafka.Ends(f.out)) })
	}
	sent := stop()
	outputs, seen := f.outputs(), map[string]bool{}
	for _, r := range outputs {
		version, want := "1", `{"m":%s}`
		if strings.HasSuffix(string(r.Value), `"}`) {
			version, want = "2", `{"m":"%s"}`
		}
		require.Equal(f, fmt.Sprintf(want, r.Key), string(r.Value))
		require.Contains(f, headers(r), "braid-pipeline-version="+version)
		seen[string(r.Key)] = true
	}
	assert.Equal(f, []int{sent, sent}, []int{len(seen), len(outputs)}, "distinct outputs, and all of them")
}

// load sends numbered records until the function that it returns is called, which says how many.
func (f *fixture) load() (stop func() int) {
	ctx, cancel := context.WithCancel(f.Context())
	client, sent := f.kafka.Client(kgo.ProducerLinger(0)), 0
	var sending errgroup.Group
	sending.Go(func() (err error) {
		for err == nil && syncx.Sleep(ctx, 5*time.Millisecond) {
			var records []*kgo.Record
			for i := range int32(10) {
				records = append(records, &kgo.Record{Topic: f.in, Partition: i % 2, Key: fmt.Append(nil, sent), Value: fmt.Appendf(nil, `{"n":%d}`, sent)})
				sent++
			}
			err = client.ProduceSync(f.Context(), records...).FirstErr()
		}
		return err
	})
	return func() int {
		cancel()
		require.NoError(f, sending.Wait())
		return sent
	}
}
