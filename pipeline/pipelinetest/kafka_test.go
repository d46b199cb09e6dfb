package pipelinetest_test

import (
	"context"
	"testing"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

func TestAKafkaTopologyRunsWithNoBrokerAndSeesTheIncomingThatItIsGiven(t *testing.T) {
	brokers := []string{"127.0.0.1:1"} // never dialled
	top := build(t,
		topology.Read("read", kafka.NewSource(kafka.SourceConfig{Brokers: brokers, Topics: []string{"in"}, Group: "g"}), codec.JSON[order](), orders),
		topology.MapMessage("number", orders, checked, func(_ context.Context, m message.Message[order]) (message.Message[order], error) {
			in, _ := metadata.Get[kafka.Incoming](m)
			return message.WithPayload(m, order{int(in.Offset)}), nil
		}),
		topology.Write("write", checked, codec.JSON[order](), kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Topic: "out"})))

	r := pipelinetest.Run(t, top, pipelinetest.Messages("read", message.New(order{}).With(kafka.Incoming{Offset: 17})))
	pipelinetest.Output[order](r, "write").Expect(order{17}).ExpectTopics("out")
}
