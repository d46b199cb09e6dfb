package pipelinetest_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

type (
	order  struct{ ID int }
	tenant string
)

var (
	orders  = topology.NewChannel[order]("orders")
	checked = topology.NewChannel[order]("checked")
	errBad  = errors.New("negative ID")
	check   = topology.Map("check", orders, checked, func(_ context.Context, o order) (order, error) {
		if o.ID < 0 {
			return o, errBad
		}
		return o, nil
	})
	read  = topology.Read("read", brokerSource("in"), codec.JSON[order](), orders)
	write = topology.Write("write", checked, codec.JSON[order](), brokerSink("out"))
)

// The broker's connectors fail any test that opens them.
type (
	brokerSource string
	brokerSink   string
)

func (s brokerSource) Info() connector.Info {
	return connector.Info{System: "broker", Topic: string(s)}
}

func (s brokerSink) Info() connector.Info { return connector.Info{System: "broker", Topic: string(s)} }

func (brokerSource) Open(context.Context, connector.Feed) (connector.Reader, error) {
	return nil, errors.New("the real source was opened")
}

func (brokerSink) Open(context.Context, connector.Host) (connector.Writer, error) {
	return nil, errors.New("the real sink was opened")
}

func build(t testing.TB, stages ...topology.AnyStage) *topology.Topology {
	t.Helper()
	top, err := topology.New(stages...)
	require.NoError(t, err)
	return top
}

func TestATopologyRunsWithoutOpeningItsConnectors(t *testing.T) {
	top := build(t, read, check, write, topology.Defaults().DeadLetter(brokerSink("dlq")))
	for range 2 { // a run leaves the topology as it was
		r := pipelinetest.Run(t, top,
			pipelinetest.Values("read", order{1}, order{-2}),
			pipelinetest.Records("read", message.Record{Value: []byte("{")}, message.Record{Key: []byte("gone")}))

		pipelinetest.Output[order](r, "write").Expect(order{1}, order{}).ExpectTopics("out", "out").ExpectKeys("", "gone")
		assert.Nil(t, r.Records("write")[1].Value, "a tombstone")
		r.ExpectOutcomes("read", ack.Succeeded, ack.DeadLettered, ack.DeadLettered, ack.Succeeded)
		r.ExpectCommitted("read", 4)
		r.ExpectDeadLetters(`{"ID":-2}`, "{")
		letter := r.DeadLetters()[0]
		assert.Equal(t, pipelinetest.DeadLetter{Record: letter.Record, Stage: "check", Cause: "negative ID", Origin: "broker in[0]@1", Attempts: 1}, letter)
	}
}

func TestAnInputKeepsItsKeyHeadersTopicAndMetadata(t *testing.T) {
	input := message.New(order{1}).WithTopic("eu").WithKey([]byte("k")).WithHeader("h", []byte("v")).With(tenant("acme"))
	r := pipelinetest.Run(t, build(t, read, check, write), pipelinetest.Messages("read", input))
	whole := pipelinetest.Output[order](r, "write").ExpectTopics("out")
	assert.Len(t, r.Stats, 3, "only the topology's own stages")
	alone := pipelinetest.Output[order](pipelinetest.Stage(t, check, pipelinetest.Messages("orders", input)), "checked")

	for _, out := range []pipelinetest.Outputs[order]{whole, alone} {
		pipelinetest.ExpectMetadata(out.Expect(order{1}).ExpectKeys("k").ExpectHeader("h", "v"), tenant("acme"))
		record, _ := metadata.Get[message.Record](out.Messages[0])
		assert.Equal(t, "eu", record.Origin.Topic)
	}
}

func TestAFailureCommitsOnlyWhatCameBeforeItInItsPartition(t *testing.T) {
	r := pipelinetest.Stage(t, check, pipelinetest.Values("orders", order{1}, order{-2}, order{3}), pipelinetest.ExpectError())
	assert.ErrorIs(t, r.Err, errBad)
	r.ExpectOutcomes("orders", ack.Succeeded, ack.Failed, ack.Abandoned)
	r.ExpectCommitted("orders", 1)
}

func TestAnInputReturnedForRedeliveryHasFailedAndIsNotCommitted(t *testing.T) {
	r := pipelinetest.Stage(t, check.Redeliver(), pipelinetest.Values("orders", order{-1}, order{2}))
	r.ExpectOutcomes("orders", ack.Failed, ack.Succeeded)
	assert.Equal(t, 1, r.Committed("orders"))
}

func TestSideChannelsAndDeadLettersOfOneStageAreOutputs(t *testing.T) {
	audit, failed := topology.NewChannel[string]("audit"), topology.NewChannel[topology.Failed[order]]("failed")
	stage := topology.Process("audit", orders, checked, func(ctx context.Context, m message.Message[order], out message.Emitter[order]) error {
		if m.Payload.ID < 0 {
			return errBad
		}
		return topology.To(audit, out).Emit(ctx, message.New("seen").WithTopic("log"))
	}).AlsoTo(audit)
	inputs := pipelinetest.Values("orders", order{1}, order{-2})

	r := pipelinetest.Stage(t, stage.DeadLetterTo(failed), inputs)
	pipelinetest.Output[order](r, "checked").Expect()
	pipelinetest.Output[string](r, "audit").Expect("seen").ExpectTopics("log")
	assert.Equal(t, order{-2}, pipelinetest.Output[topology.Failed[order]](r, "failed").Payloads()[0].Input)

	pipelinetest.Stage(t, stage.DeadLetter(brokerSink("dlq")), inputs).ExpectDeadLetters(`{"ID":-2}`)
}

func TestASourceOrASinkCanBeTestedAlone(t *testing.T) {
	r := pipelinetest.Stage(t, read, pipelinetest.Records("read", message.Record{Value: []byte(`{"ID":4}`)}))
	pipelinetest.Output[order](r, "orders").Expect(order{4})

	r = pipelinetest.Stage(t, write, pipelinetest.Values("checked", order{4}))
	assert.JSONEq(t, `{"ID":4}`, string(r.Records("write")[0].Value))
}

func TestInletsAndSourcesRunTogetherUntilBothHaveSettled(t *testing.T) {
	inlet := topology.NewInlet("api", orders)
	r := pipelinetest.Run(t, build(t, inlet, read, check.Concurrency(4), write),
		pipelinetest.Values("api", order{1}, order{-2}),
		pipelinetest.Values("read", order{3}),
		pipelinetest.During(func(ctx context.Context) {
			_, err := inlet.Send(ctx, message.New(order{4}))
			assert.NoError(t, err)
		}))

	r.ExpectOutcomes("api", ack.Succeeded, ack.Failed)
	r.ExpectCommitted("read", 1)
	byID := func(a, b order) int { return cmp.Compare(a.ID, b.ID) }
	pipelinetest.Output[order](r, "write").SortedBy(byID).Expect(order{1}, order{3}, order{4})
}

func TestRetriesOfARefusedWriteTakeNoRealTimeUnderSynctest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := build(t, read, check, write.Retry(topology.Backoff{Initial: time.Hour}).DeadLetter(brokerSink("dlq")))
		r := pipelinetest.Run(t, top, pipelinetest.Values("read", order{1}, order{2}), pipelinetest.Timeout(24*time.Hour),
			pipelinetest.FailWrites("write", func(r message.Record) error {
				if strings.Contains(string(r.Value), "1") {
					return errors.New("refused")
				}
				return nil
			}))

		pipelinetest.Output[order](r, "write").Expect(order{2})
		require.Len(t, r.DeadLetters(), 1)
		assert.Equal(t, 3, r.DeadLetters()[0].Attempts)
	})
}
