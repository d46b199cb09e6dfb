package broker_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/message"
)

func describe(t *testing.T, k *kafkatest.Cluster, topic string) kadm.TopicDetail {
	topics, err := k.Admin.ListTopics(t.Context(), topic)
	require.NoError(t, err)
	return topics[topic]
}

func sizeLimit(t *testing.T, k *kafkatest.Cluster, topic string) string {
	described, err := k.Admin.DescribeTopicConfigs(t.Context(), topic)
	require.NoError(t, err)
	for _, setting := range described[0].Configs {
		if setting.Key == "max.message.bytes" {
			return setting.MaybeValue()
		}
	}
	return ""
}

func TestEnsureCreatesOnlyWhatIsMissing(t *testing.T) {
	c, k := platformtest.Cluster(t)
	k.CreateTopic("old", 1, "max.message.bytes=1000")
	require.NoError(t, c.Ensure(t.Context(), "plain", "old", "plain"))
	require.NoError(t, c.EnsureRoomy(t.Context(), "old", envelope.ReplayTopic("p")))
	assert.Equal(t, "1000", sizeLimit(t, k, "old"))
	assert.Equal(t, "67108864", sizeLimit(t, k, envelope.ReplayTopic("p")))
	assert.Len(t, describe(t, k, "plain").Partitions, 2)

	k.Fake.ControlKey(int16(kmsg.CreateTopics), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "strict", ErrorCode: kerr.PolicyViolation.Code}}
		return response, nil, true
	})
	require.NoError(t, c.EnsureRoomy(t.Context(), "strict"))
	assert.Equal(t, sizeLimit(t, k, "plain"), sizeLimit(t, k, "strict"))
	topics, err := c.Topics(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"old", "plain", "strict"}, topics)
}

func TestLagAndFetchSeeOnlyWhatIsKept(t *testing.T) {
	c, k := platformtest.Cluster(t)
	topic := k.Topic(2)
	k.Produce(topic, kafkatest.Numbered(6, 2)...)
	k.Commit("g", topic, kafkatest.Offsets{0: 2})
	check := func(wantLag int64, kept bool) {
		lag, err := c.Lag(t.Context(), "g", topic, "missing")
		require.NoError(t, err)
		assert.Equal(t, wantLag, lag)
		record, err := c.Fetch(t.Context(), message.Origin{Topic: topic, Partition: 1, Offset: 1})
		require.NoError(t, err)
		if assert.Equal(t, kept, record != nil) && kept {
			assert.Equal(t, "3", string(record.Value))
		}
	}
	check(4, true)
	require.NoError(t, c.Empty(t.Context(), topic))
	check(0, false)
	assert.NoError(t, c.Empty(t.Context(), "missing"))
	assert.NoError(t, c.DeleteGroup(t.Context(), "missing"))
}

func TestSamplesAndSchemas(t *testing.T) {
	c, k := platformtest.Cluster(t)
	api, client := platformtest.API(t)
	c.Register(api)
	k.CreateTopic("t", 1)
	assert.JSONEq(t, "[]", client.Do("GET /api/topics/t/sample", "").Body)
	k.Produce("t", kafkatest.Records(`{"id":"1","type":"a","payload":{"x":1}}`, `{"y":1}`, "no JSON", `{"z":1}`)...)
	assert.JSONEq(t, `[{"y":1},{"z":1}]`, client.Do("GET /api/topics/t/sample?count=2", "").Body)
	for query, paths := range map[string][]string{"": {"x", "y", "z"}, "?type=a": {"x"}} {
		schema := platformtest.Expect[map[string]json.RawMessage](client, http.StatusOK, "GET /api/topics/t/schema"+query, "")
		assert.Len(t, schema, len(paths))
		for _, path := range paths {
			assert.Contains(t, schema, path)
		}
	}
	assert.Equal(t, http.StatusNotFound, client.Do("GET /api/topics/missing/sample", "").Status)
	assert.Equal(t, http.StatusBadRequest, client.Do("GET /api/topics/t/sample?count=101", "").Status)
}

func TestANewTopicIsServedWhenItsCreationReturns(t *testing.T) {
	c, k := platformtest.Cluster(t)
	api, client := platformtest.API(t)
	c.Register(api)
	for topic, create := range map[string]func(){
		"ensured": func() { require.NoError(t, c.Ensure(t.Context(), "ensured")) },
		"posted":  func() { assert.Equal(t, http.StatusOK, client.Do("POST /api/topics", `{"name":"posted"}`).Status) },
	} {
		const denials = 4
		slow := k.Fake.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Err: kerr.UnknownTopicOrPartition, Count: denials,
			When: func(r kmsg.Request) bool { return len(r.(*kmsg.MetadataRequest).Topics) > 0 },
		})
		create()
		assert.Equal(t, denials, slow.Hits(), topic)
	}
}

func TestTheEmbeddedBrokerRefusesANameThatDiffersOnlyInCase(t *testing.T) {
	c := embed(t, t.TempDir()).cluster
	api, client := platformtest.API(t)
	c.Register(api)
	err := c.EnsureRoomy(t.Context(), "orders", "Orders")
	require.ErrorContains(t, err, "letter case")
	assert.False(t, ack.IsUnavailable(err))
	assert.Equal(t, http.StatusConflict, client.Do("POST /api/topics", `{"name":"ORDERS"}`).Status)
	assert.Equal(t, http.StatusOK, client.Do("POST /api/topics", `{"name":"orders"}`).Status)

	other, _ := platformtest.Cluster(t)
	assert.NoError(t, other.Ensure(t.Context(), "orders", "Orders"))
}

func TestATypeMayHaveAComma(t *testing.T) {
	c, k := platformtest.Cluster(t)
	api, client := platformtest.API(t)
	c.Register(api)
	k.CreateTopic("t", 1)
	for _, name := range []string{"a", "b", "a,b"} {
		k.Produce("t", kafkatest.Records(fmt.Sprintf(`{"id":"1","type":%q,"payload":{%q:1}}`, name, strings.ReplaceAll(name, ",", "")))...)
	}
	for query, paths := range map[string][]string{"type=a,b": {"ab"}, "type=a&type=b": {"a", "b"}} {
		schema := platformtest.Expect[map[string]json.RawMessage](client, http.StatusOK, "GET /api/topics/t/schema?"+query, "")
		assert.Equal(t, paths, slices.Sorted(maps.Keys(schema)), query)
	}
}

func TestASampleIsBoundedByBytes(t *testing.T) {
	c, k := platformtest.Cluster(t)
	k.CreateTopic("t", 1)
	k.Produce("t", kafkatest.Records("0")...)
	for i := range 12 {
		k.Produce("t", kafkatest.Records(fmt.Sprintf(`[%d,%q]`, i, strings.Repeat("x", 900_000)))...)
	}
	sample, err := c.Sample(t.Context(), "t", 100)
	require.NoError(t, err)
	require.Len(t, sample, 9)
	assert.Equal(t, []string{"[3,", "[11"}, []string{string(sample[0][:3]), string(sample[8][:3])})
}
