package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// foreign is a fixture on a real broker, with clients that share no code with franz-go.
type foreign struct{ *fixture }

func setUpForeign(t *testing.T, partitions int32, programs ...string) foreign {
	t.Parallel()
	cluster := kafkatest.New(t)
	if cluster.Fake != nil {
		t.Skip("needs a real broker: set BRAID_KAFKA_BROKERS")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	return foreign{setUpOn(t, cluster, partitions)}
}

// forConsole is what scripts/services needs to run Kafka's console tools.
var forConsole = []string{"bash", "java", "mvn"}

// command runs a program and returns its output. A first run may have to fetch Kafka.
func (f foreign) command(input, program string, args ...string) string {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), f.t.Output()
	output, err := cmd.Output()
	require.NoError(f.t, err, "%s", output)
	return string(output)
}

func (f foreign) kcat(input string, args ...string) string {
	f.t.Helper()
	return f.command(input, "kcat", append(args, "-q", "-b", strings.Join(f.Brokers, ","), "-t", f.topic)...)
}

func (f foreign) console(input, class string, args ...string) string {
	f.t.Helper()
	return f.command(input, "bash", slices.Concat(
		[]string{"../../scripts/services", "kafka-tool", class, "--bootstrap-server", strings.Join(f.Brokers, ","), "--topic", f.topic},
		args)...)
}

func properties(flag string, settings ...string) (args []string) {
	for _, setting := range settings {
		args = append(args, flag, setting)
	}
	return args
}

func (f foreign) braidWrites(records ...message.Record) {
	f.t.Helper()
	input := memory.NewTopic("input")
	input.Append(records...)
	input.Close()
	require.NoError(f.t, f.Run(topology.Read("read", input.Source(), codec.Bytes(), in), write(in, f.sink(f.topic))))
}

// braidReads returns the topic's records, without their origins and times.
func (f foreign) braidReads() (records []message.Record) {
	f.t.Helper()
	var got rig.Seen
	require.NoError(f.t, f.Run(read(f.finite()), consume(got.Add)))
	for _, m := range got.All() {
		records = append(records, message.Record{Key: m.Key(), Value: m.Payload, Headers: append(message.Headers(nil), m.Headers()...)})
	}
	return records
}

// exchanged returns records with each kind of key, value and header that text can show.
func exchanged(at time.Time) []message.Record {
	return []message.Record{
		{Time: at, Key: []byte("clé"), Value: []byte("valeur"), Headers: message.Headers{
			{Key: "hop", Value: []byte("2")}, {Key: "empty", Value: []byte{}}, {Key: "null"}, {Key: "hop", Value: []byte("1")},
		}},
		{Time: at, Value: []byte("keyless")},
		{Time: at, Key: []byte("deleted")},
		{Time: at, Key: []byte{}, Value: []byte{}},
	}
}

const binaryValue = "\x00\xff\xfe\x01"

func TestKcatReadsWhatBraidWrites(t *testing.T) {
	f, at := setUpForeign(t, 1, "kcat"), time.Now()
	f.braidWrites(append(exchanged(at), message.Record{Key: []byte(binaryValue), Value: []byte(binaryValue)})...)

	var got []string
	for line := range strings.Lines(f.kcat("", "-C", "-c", "4", "-J")) {
		var r struct {
			Key, Payload, Headers json.RawMessage
			TS                    int64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &r), line)
		assert.Equal(t, at.UnixMilli(), r.TS)
		got = append(got, fmt.Sprintf("%s %s %s", r.Key, r.Payload, r.Headers))
	}
	assert.Equal(t, []string{
		`"clé" "valeur" ["hop","2","empty","","null",null,"hop","1"]`,
		`null "keyless" `,
		`"deleted" null `,
		`"" "" `,
	}, got)
	assert.Equal(t, binaryValue+binaryValue, f.kcat("", "-C", "-o", "4", "-c", "1", "-f", "%k%s"))
}

func TestBraidReadsWhatKcatWrites(t *testing.T) {
	f := setUpForeign(t, 1, "kcat")
	f.kcat("clé:valeur\n", "-P", "-K:", "-H", "hop=2", "-H", "empty=", "-H", "null", "-H", "hop=1")
	f.kcat("keyless\ndeleted:\n", "-P", "-K:", "-Z")
	f.kcat(":\n", "-P", "-K:")
	want := exchanged(time.Time{})
	for _, compression := range []string{"gzip", "snappy", "lz4", "zstd"} {
		value := strings.Repeat(binaryValue, 1000) // a batch that would not shrink is sent as it is
		f.kcat(value+"\n", "-P", "-z", compression)
		want = append(want, message.Record{Value: []byte(value)})
	}
	assert.Equal(t, want, f.braidReads())
}

func TestTheConsoleConsumerReadsWhatBraidWrites(t *testing.T) {
	f, at := setUpForeign(t, 1, forConsole...), time.Now()
	f.braidWrites(exchanged(at)...)

	output := f.console("", "consumer.ConsoleConsumer", append(
		properties("--property", "print.timestamp=true", "print.headers=true", "print.key=true", "key.separator=|", "null.literal=NULL"),
		"--partition", "0", "--offset", "earliest", "--max-messages", "4")...)
	assert.Equal(t, fmt.Sprintf(`CreateTime:%[1]d|hop:2,empty:,null:NULL,hop:1|clé|valeur
CreateTime:%[1]d|NO_HEADERS|NULL|keyless
CreateTime:%[1]d|NO_HEADERS|deleted|NULL
CreateTime:%[1]d|NO_HEADERS||
`, at.UnixMilli()), output)
}

func TestBraidReadsWhatTheConsoleProducerWrites(t *testing.T) {
	f := setUpForeign(t, 1, forConsole...)
	f.console("hop:2,empty:,null:NULL,hop:1\tclé\tvaleur\nNULL\tNULL\tkeyless\nNULL\tdeleted\tNULL\nNULL\t\t\n",
		"ConsoleProducer", properties("--property", "parse.headers=true", "parse.key=true", "null.marker=NULL")...)
	assert.Equal(t, exchanged(time.Time{}), f.braidReads())
}

func TestKeysLandWhereTheJavaClientPutsThem(t *testing.T) {
	const partitions = 7
	f := setUpForeign(t, partitions, forConsole...)
	// The hash takes four bytes at a time, and bytes over 127 are negative in Java.
	keys := []string{""}
	for i := range 500 {
		keys = append(keys, fmt.Sprint(strings.Repeat("k", i%9), i, strings.Repeat("é", i%3)))
	}
	f.console(strings.Join(keys, "\tv\n")+"\tv\n", "ConsoleProducer", properties("--property", "parse.key=true")...)

	var records []message.Record
	for _, key := range keys {
		records = append(records, message.Record{Key: []byte(key), Value: []byte("v")})
	}
	ours := foreign{setUpOn(t, f.Cluster, partitions)}
	ours.braidWrites(records...)

	byJava := f.partitionsByKey()
	require.Len(t, byJava, len(keys))
	assert.Equal(t, byJava, ours.partitionsByKey())
}

func (f foreign) partitionsByKey() map[string]int32 {
	partitions := map[string]int32{}
	for _, r := range f.Read(f.topic) {
		partitions[string(r.Key)] = r.Partition
	}
	return partitions
}
