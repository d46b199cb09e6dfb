package registry_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/registry"
	"github.com/braid-go/braid/codec/registry/avro"
	"github.com/braid-go/braid/codec/registry/internal/registrytest"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func ExampleConfig() {
	const key, secret, orderSchema = "key", "secret", `{"type":"record","name":"Order","fields":[{"name":"ID","type":"long"}]}`
	type Order struct{ ID int64 }

	client, err := registry.New(registry.Config{
		URLs:    []string{"https://registry.example.com"},
		Options: []sr.ClientOpt{sr.BasicAuth(key, secret)},
	})
	if err != nil {
		panic(err)
	}
	orderCodec, err := avro.New[Order](client, orderSchema)
	fmt.Println(orderCodec != nil, err)
	// Output: true <nil>
}

func ExampleNew() {
	fake := srfake.New()
	defer fake.Close()

	client, _ := registry.New(registry.Config{URLs: []string{fake.URL()}})
	c, _ := avro.New[string](client, `"string"`)
	_, err := c.Encode(context.Background(), "names", "tea")
	fmt.Println(err)

	fake.Close()
	_, err = c.Encode(context.Background(), "names", "tea")
	fmt.Println("unavailable:", ack.IsUnavailable(err))
	// Output:
	// schema registry: the schema is not registered under subject "names-value": register it, or set Config.Register
	// unavailable: true
}

var (
	long  = sr.Schema{Schema: `"long"`}
	seven = registrytest.Frame(1, 14)
)

func start(t *testing.T, cfg registry.Config) (*srfake.Registry, codec.Codec[int64]) {
	fake, client := registrytest.Start(t, cfg)
	fake.SeedSchema("numbers-value", 1, 1, long)
	c, err := avro.New[int64](client, long.Schema)
	require.NoError(t, err)
	return fake, c
}

func assertUnavailable(t *testing.T, c codec.Codec[int64]) {
	t.Helper()
	_, decodeErr := c.Decode(t.Context(), "numbers", seven)
	_, encodeErr := c.Encode(t.Context(), "numbers", 7)
	for _, err := range []error{decodeErr, encodeErr} {
		require.True(t, ack.IsUnavailable(err), "%v", err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestOutagesAreUnavailable(t *testing.T) {
	cfg := registry.Config{Options: []sr.ClientOpt{sr.BearerToken("secret")}}
	for _, status := range []int{200, 400, 401, 403, 404, 408, 429, 500, 502, 503} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			fake, c := start(t, cfg)
			fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				w.WriteHeader(status)
				_, _ = fmt.Fprintf(w, `{"error_code":%d,"message":%q}`, status, r.Header.Get("Authorization"))
				return true
			})
			assertUnavailable(t, c)

			fake.ClearInterceptors()
			value, err := c.Decode(t.Context(), "numbers", seven)
			require.NoError(t, err)
			assert.EqualValues(t, 7, value)
		})
	}
	t.Run("down", func(t *testing.T) {
		fake, c := start(t, cfg)
		fake.Close()
		assertUnavailable(t, c)
	})
	t.Run("silent", func(t *testing.T) {
		fake, c := start(t, registry.Config{Timeout: 10 * time.Millisecond})
		fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return true
		})
		assertUnavailable(t, c)
	})
}

func TestOnlyBadMessagesAreDeadLettered(t *testing.T) {
	fake, c := start(t, registry.Config{})
	var requests atomic.Int32
	fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := requests.Add(1) <= 2
		if down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down
	})
	from, to, dead := memory.Of("numbers", string(seven), "plain text", string(seven)), memory.NewTopic("out"), memory.NewTopic("dead")
	numbers := topology.NewChannel[int64]("numbers")
	graph, err := topology.New(
		topology.Read("read", from.Source(), c, numbers).DeadLetter(dead.Sink()),
		topology.Write("write", numbers, codec.JSON[int64](), to.Sink()),
	)
	require.NoError(t, err)
	require.NoError(t, pipeline.Run(t.Context(), graph))
	assert.Equal(t, []string{"7", "7"}, to.Values())
	assert.Equal(t, []string{"plain text"}, dead.Values())
	assert.EqualValues(t, 3, requests.Load())
}

func TestBadFramesArePermanent(t *testing.T) {
	fake, c := start(t, registry.Config{})
	fake.SeedSchema("other", 1, 2, sr.Schema{Schema: `{}`, Type: sr.TypeJSON})
	for data, want := range map[string]string{
		"":                     "magic byte",
		"\x00\x00":             "magic byte",
		"\x01\x00\x00\x00\x01": "magic byte",
		"\x00\xff\x00\x00\x01": "negative",
		"\x00\x00\x00\x00\x02": "it is JSON, and the codec reads AVRO",
		"\x00\x00\x00\x00\x09": "schema id 9 is unknown",
	} {
		_, err := c.Decode(t.Context(), "numbers", []byte(data))
		assert.ErrorContains(t, err, want)
		assert.True(t, ack.IsPermanent(err), want)
	}

	fake.SeedSchema("late", 1, 9, sr.Schema{Schema: `"int"`})
	_, err := c.Decode(t.Context(), "numbers", registrytest.Frame(9, 0))
	assert.NoError(t, err, "an unknown id is asked for again")
}

func TestRegistersOnlyWhenAsked(t *testing.T) {
	fake, c := start(t, registry.Config{})
	data, err := c.Encode(t.Context(), "numbers", 7)
	require.NoError(t, err)
	assert.Equal(t, seven, data)
	_, err = c.Encode(t.Context(), "new", 7)
	assert.True(t, ack.IsUnavailable(err))
	assert.False(t, fake.SubjectExists("new-value"))

	fake, c = start(t, registry.Config{Register: true, Subject: func(topic, name string) string { return topic + "-" + name }})
	_, err = c.Encode(t.Context(), "new", 7)
	require.NoError(t, err)
	assert.True(t, fake.SubjectExists("new-long"))
}

func TestAWriterWaitsForItsSchemaToBeRegistered(t *testing.T) {
	fake, c := start(t, registry.Config{})
	var lookups atomic.Int32
	fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		missing := lookups.Add(1) <= 2
		if missing {
			http.Error(w, `{"error_code":40401,"message":"no such subject"}`, http.StatusNotFound)
		}
		return missing
	})
	to, dead, numbers := memory.NewTopic("numbers"), memory.NewTopic("dead"), topology.NewChannel[int64]("numbers")
	graph, err := topology.New(
		topology.Read("read", memory.Of("in", "7", "7").Source(), codec.JSON[int64](), numbers),
		topology.Write("write", numbers, c, to.Sink()).DeadLetter(dead.Sink()),
	)
	require.NoError(t, err)
	require.NoError(t, pipeline.Run(t.Context(), graph))
	assert.Equal(t, []string{string(seven), string(seven)}, to.Values())
	assert.Empty(t, dead.Values())
}

func TestAnIncompatibleSchemaIsNoFaultOfTheMessage(t *testing.T) {
	fake, c := start(t, registry.Config{Register: true})
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/subjects/new-value/versions" {
			return false
		}
		http.Error(w, `{"error_code":409,"message":"incompatible"}`, http.StatusConflict)
		return true
	})
	_, err := c.Encode(t.Context(), "new", 7)
	assert.ErrorContains(t, err, "incompatible")
	assert.True(t, ack.IsUnavailable(err))
}

func TestBadConfigurations(t *testing.T) {
	for _, cfg := range []registry.Config{
		{},
		{URLs: []string{""}},
		{URLs: []string{"http://secret@127.0.0.1"}},
		{URLs: []string{"http://127.0.0.1?key=secret"}},
		{URLs: []string{"http://u:secret%@127.0.0.1"}},
		{URLs: []string{"http://127.0.0.1"}, CacheSize: -1},
	} {
		_, err := registry.New(cfg)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTheNextURLIsTriedWhenOneIsUnwell(t *testing.T) {
	unwell, _ := start(t, registry.Config{})
	unwell.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	well, _ := start(t, registry.Config{})
	client, err := registry.New(registry.Config{
		URLs: []string{unwell.URL(), well.URL()}, Register: true,
		Options: []sr.ClientOpt{sr.DialTLSConfig(new(tls.Config))},
	})
	require.NoError(t, err)
	c, err := avro.New[int64](client, long.Schema)
	require.NoError(t, err)

	_, err = c.Decode(t.Context(), "numbers", seven)
	assert.NoError(t, err)
	_, err = c.Encode(t.Context(), "new", 7)
	assert.NoError(t, err)
	_, err = c.Decode(t.Context(), "numbers", registrytest.Frame(9, 0))
	assert.True(t, ack.IsPermanent(err), "%v", err)
}
