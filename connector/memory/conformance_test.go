package memory_test

import (
	"testing"

	"github.com/braid-go/braid/connector/connectortest"
	"github.com/braid-go/braid/connector/memory"
)

func TestConformance(t *testing.T) {
	connectortest.Run(t, connectortest.Harness{NewTopic: func(*testing.T) connectortest.Topic {
		topic := memory.NewTopic("topic")
		return connectortest.Topic{Source: topic.Source(), Sink: topic.Sink(), Stored: func() int { return len(topic.Records()) }}
	}})
}
