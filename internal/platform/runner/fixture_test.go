package runner

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

// fixture has names of its own, since a real cluster is shared.
type fixture struct {
	*testing.T
	db                     *database.DB
	kafka                  *kafkatest.Cluster
	cluster                *broker.Cluster
	catalog                *catalog.Catalog
	client                 platformtest.Client
	name, in, out, letters string
}

func eachFixture(t *testing.T, test func(*fixture)) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		k := kafkatest.New(t)
		f := &fixture{T: t, db: db, kafka: k, name: kafkatest.Name("p"), in: k.Topic(2), out: k.Topic(2), letters: k.Topic(1)}
		var err error
		f.cluster, err = broker.Connect(broker.Config{Brokers: k.Brokers, Partitions: 2})
		require.NoError(t, err)
		t.Cleanup(f.cluster.Close)
		f.catalog, err = catalog.Open(t.Context(), db, f.cluster)
		require.NoError(t, err)
		api, client := platformtest.API(t)
		f.catalog.Register(api)
		f.client = client
		test(f)
	})
}

// start runs a runner until the test ends.
func (f *fixture) start(changes ...func(*Runner)) *Runner {
	r := New(f.catalog, f.cluster, platformtest.Logger(f))
	for _, change := range changes {
		change(r)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(f, r.Run(ctx)) })
	f.Cleanup(func() {
		cancel()
		running.Wait()
	})
	f.eventually(func() bool { return r.Health().Ready })
	return r
}

func (f *fixture) eventually(holds func() bool) {
	f.Helper()
	require.Eventually(f, holds, kafkatest.Patience, kafkatest.Tick)
}

func (f *fixture) do(status int, method, path, body string) catalog.Version {
	f.Helper()
	return platformtest.Expect[catalog.Version](f.client, status, method+" /api/pipelines/"+f.name+path, body)
}

func (f *fixture) definition(envelope bool, conversion string) string {
	return fmt.Sprintf(`{"name":%q,"sourceTopic":%q,"destinationTopic":%q,"envelope":%t,"errorHandling":{"deadLetterTopic":%q},
		"fieldMappings":[{"sourceField":"n","destinationField":"m","conversion":%q}]}`, f.name, f.in, f.out, envelope, f.letters, conversion)
}

func (f *fixture) create(definition string) {
	platformtest.Expect[catalog.Version](f.client, 201, "POST /api/pipelines", definition)
}

// deploy returns the version once the deploy is over.
func (f *fixture) deploy(version int) catalog.Version {
	f.Helper()
	path := "/versions/" + strconv.Itoa(version)
	v := f.do(200, "POST", path+"/deploy", "")
	if v.State == catalog.Deploying {
		f.eventually(func() bool {
			v = f.do(200, "GET", path, "")
			return v.State != catalog.Deploying
		})
	}
	return v
}

func (f *fixture) runtime() catalog.PipelineRuntime {
	return platformtest.Expect[catalog.PipelineRuntime](f.client, 200, "GET /api/pipelines/"+f.name+"/runtime", "")
}

func (f *fixture) send(values ...string) { f.kafka.Produce(f.in, kafkatest.Records(values...)...) }

// outputs returns all that was written, once everything has been committed.
func (f *fixture) outputs() []*kgo.Record {
	f.Helper()
	f.eventually(func() bool { return f.runtime().Lag == 0 })
	return f.kafka.Read(f.out)
}

func headers(r *kgo.Record) (list []string) {
	for _, h := range r.Headers {
		list = append(list, h.Key+"="+string(h.Value))
	}
	return list
}
