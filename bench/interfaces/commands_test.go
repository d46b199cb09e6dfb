package interfaces

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func BenchmarkVersion(b *testing.B) {
	out, err := build()
	require.NoError(b, err, "%s", out)
	measure(b, nil, func() string { return braid(b, "--version") }, marks{"braid version": 1})
}

func mapLines(b *testing.B, mappings, lines string, want marks) {
	args := words("map --pipeline", file(b, definition("lines", "in", mappings)), file(b, lines+"\n"))
	measure(b, nil, func() string { return braid(b, args...) }, want)
}

// The size is the number of lines, of about 400 bytes.
func BenchmarkMapLines(b *testing.B) {
	sized(b, 1_000, 10_000, 100_000, func(b *testing.B, n int) {
		r := seeded()
		mapLines(b, parcelMappings, join(n, "\n", func(int) string { return parcel(r, 400) }), marks{"\n": n, `"code":"JJ`: n, "phone": 0})
	})
}

// The size is roughly the bytes of the only line.
func BenchmarkMapOneLine(b *testing.B) {
	sized(b, 10_000, 100_000, 1_000_000, func(b *testing.B, size int) {
		b.Run("arrays", func(b *testing.B) { mapLines(b, parcelMappings, parcel(seeded(), size), marks{`"stop"`: scans(size)}) })
		b.Run("wide", func(b *testing.B) {
			mapLines(b, `{"sourceField":"all","destinationField":"flat","conversion":"FLATTEN"},{"sourceField":"all.sensor0","excluded":true}`,
				`{"all":`+readings(seeded(), size/20)+"}", marks{`"sensor`: size/20 - 1})
		})
		b.Run("deep", func(b *testing.B) { // Crates within crates, 100 deep, with a secret in the innermost.
			const depth = 100
			r, n := seeded(), size/1_000
			crates := join(n, ",", func(int) string {
				return strings.Repeat(`{"crate":`, depth) + readings(r, 2) + strings.Repeat("}", depth)
			})
			mapLines(b, `{"sourceField":"load","destinationField":"cargo"},{"sourceField":"load[*]`+strings.Repeat(".crate", depth)+`.sensor0","excluded":true}`,
				`{"load":[`+crates+"]}", marks{"sensor0": 0, "sensor1": n})
		})
	})
}

// The size is the number of records, which go from one server's embedded broker to another's.
func BenchmarkReplicate(b *testing.B) {
	sized(b, 1_000, 10_000, 100_000, func(b *testing.B, n int) {
		from, to, r := serve(b, b.TempDir()), serve(b, b.TempDir()), seeded()
		producer, records := from.client(b), make([]*kgo.Record, n)
		_, err := kadm.NewClient(producer).CreateTopic(b.Context(), 3, 1, nil, "scans")
		require.NoError(b, err)
		for i := range records {
			records[i] = &kgo.Record{Topic: "scans", Key: fmt.Append(nil, i), Value: []byte(parcel(r, 400))}
		}
		require.NoError(b, producer.ProduceSync(b.Context(), records...).FirstErr())
		var copies []string
		measure(b, nil, func() string {
			name := fmt.Sprint("copy", len(copies))
			copies = append(copies, name)
			return braid(b, "replicate", "--until-caught-up", "--from-brokers", from.kafka, "--to-brokers", to.kafka, "--topic", "scans", "--to-topic", name, "--group", name)
		}, nil)
		ends, err := kadm.NewClient(to.client(b)).ListEndOffsets(b.Context(), copies...)
		require.NoError(b, err)
		copied := 0
		ends.Each(func(end kadm.ListedOffset) { copied += int(end.Offset) })
		require.Equal(b, n*len(copies), copied)
	})
}
