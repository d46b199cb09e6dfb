package cli

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
)

// asCommand in the environment makes the test binary the braid command.
const asCommand = "BRAID_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main())
	}
	os.Exit(m.Run())
}

type result struct {
	status         int
	stdout, stderr string
}

func braid(t *testing.T, args ...string) result {
	ctx, cancel := context.WithTimeout(t.Context(), kafkatest.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	status := Run(ctx, args, &stdout, &stderr)
	require.NoError(t, ctx.Err(), stderr.String())
	return result{status, stdout.String(), stderr.String()}
}

func (r result) assertFailed(t *testing.T, cause string) {
	t.Helper()
	assert.Equal(t, 1, r.status)
	assert.Regexp(t, "^braid: .*\n$", r.stderr, "one line")
	assert.Contains(t, r.stderr, cause)
	assert.Empty(t, r.stdout)
}

// job is a copy between two new topics of one cluster.
type job struct {
	*kafkatest.Cluster
	from, to, group string
}

func newJob(c *kafkatest.Cluster) job {
	return job{c, c.Topic(1), c.Topic(1), kafkatest.Name("group")}
}

func (j job) args(more ...string) []string {
	brokers := strings.Join(j.Brokers, ", ")
	return append([]string{
		"replicate", "--from-brokers", brokers, "--to-brokers", brokers, "--topic", j.from, "--to-topic", j.to, "--group", j.group,
	}, more...)
}

func TestVersion(t *testing.T) {
	r := braid(t, "--version")
	assert.Zero(t, r.status)
	assert.Regexp(t, `^braid version \S+\n$`, r.stdout)
}

func TestReplicateExactlyOnce(t *testing.T) {
	t.Parallel()
	j := newJob(kafkatest.New(t))
	j.Produce(j.from, kafkatest.Records(strings.Repeat("a", 1000))...)

	r := braid(t, j.args("--exactly-once", "--until-caught-up", "--compression", "zstd")...)

	require.Zero(t, r.status, r.stderr)
	copied := j.ReadCommitted(j.to)
	require.Len(t, copied, 1)
	assert.True(t, copied[0].Attrs.IsTransactional())
	assert.EqualValues(t, kgo.CodecZstd, copied[0].Attrs.CompressionType())
}

func TestReplicateEndsWithASummary(t *testing.T) {
	t.Parallel()
	j := newJob(kafkatest.New(t))
	j.Produce(j.from, kafkatest.Numbered(1200, 1)...)
	j.Produce(j.from, &kgo.Record{Timestamp: time.Now().Add(-48 * time.Hour)})

	r := braid(t, j.args("--until-caught-up", "--max-age", "1D")...)
	assert.Zero(t, r.status)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "dropping records older than 24h")
	assert.Regexp(t, `\ncaught up after \S+: 1,200 copied, 1 dropped, [\d,]+ records/s\n$`, r.stderr)
	assert.Equal(t, kafkatest.Offsets{0: 1201}, j.Committed(j.group, j.from))
}

func TestCompression(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]kgo.CompressionCodecType{
		"": kgo.CodecSnappy, "None": kgo.CodecNone, "snappy": kgo.CodecSnappy, "LZ4": kgo.CodecLz4, "Zstd": kgo.CodecZstd, "GZIP": kgo.CodecGzip,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(kafkatest.New(t))
			j.Produce(j.from, kgo.StringRecord(strings.Repeat("x", 1000)))
			args := j.args("--until-caught-up")
			if name != "" {
				args = append(args, "--compression", name)
			}
			r := braid(t, args...)
			require.Zero(t, r.status, r.stderr)
			assert.EqualValues(t, want, j.Read(j.to)[0].Attrs.CompressionType())
		})
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	t.Parallel()
	j := newJob(kafkatest.NewFake(t))
	braid(t, "replicate").assertFailed(t, "missing --from-brokers, --to-brokers, --topic, --group")
	braid(t, "replicat").assertFailed(t, "Did you mean this? replicate")
	for args, cause := range map[string]string{
		"--group=":                "missing --group",
		"--topic missing":         `source topic "missing" does not exist`,
		"--to-topic " + j.from:    "onto itself",
		"--topic a,b":             `braid: --topic: "a,b" is not a topic name`,
		"--to-topic a/b":          `braid: --to-topic: "a/b" is not a topic name`,
		"--compression brotli":    "use one of gzip, lz4, none, snappy, zstd",
		"--max-age 7":             "with its unit",
		"--max-age -1h":           "positive",
		"--to-brokers kafka://":   "--to-brokers takes host:port",
		"--from-sasl gssapi":      "use one of plain, scram-sha-256, scram-sha-512",
		"--from-sasl plain":       "missing --from-sasl-user",
		"--to-sasl-user me":       "missing --to-sasl:",
		"--to-tls-cert cert.pem":  "missing --to-tls-key",
		"--from-tls-ca nowhere":   "read the file of --from-tls-ca",
		"--from-tls-ca values.go": "holds no PEM certificate",
	} {
		t.Run(args, func(t *testing.T) { braid(t, j.args(strings.Fields(args)...)...).assertFailed(t, cause) })
	}
}

func TestAHealthyCopyWarnsOfNothing(t *testing.T) {
	t.Parallel()
	j := newJob(kafkatest.New(t))
	j.to = kafkatest.Name("created")
	j.Produce(j.from, kafkatest.Numbered(10, 1)...)

	r := braid(t, j.args("--until-caught-up")...)
	assert.Zero(t, r.status)
	assert.NotRegexp(t, "WARN|ERROR", r.stderr)
}

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90S": 90 * time.Second, "1H30m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5D": 36 * time.Hour, "1d1h": 25 * time.Hour,
	} {
		var a age
		require.NoError(t, a.Set(text))
		assert.Equal(t, want, time.Duration(a), text)
	}
	for _, text := range []string{"", "d", "1..d", "-1d", "999999999d", "1w"} {
		assert.Error(t, new(age).Set(text), text)
	}
}
