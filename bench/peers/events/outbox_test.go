package events

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/sqltest"
)

// job is a schema of PostgreSQL, and a count of the statements that it is sent.
type job struct {
	*testing.B
	pool       *pgxpool.Pool
	db         *sql.DB
	statements atomic.Int64
}

func newJob(b *testing.B) *job {
	j := &job{B: b}
	config, err := pgxpool.ParseConfig(sqltest.Postgres(b).DSN)
	require.NoError(b, err)
	config.ConnConfig.Tracer, config.MaxConns = j, 32
	j.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(b, err)
	b.Cleanup(j.pool.Close)
	j.db = stdlib.OpenDBFromPool(j.pool)
	return j
}

func (j *job) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	j.statements.Add(1)
	return ctx
}

func (*job) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func (j *job) exec(statement string, args ...any) {
	_, err := j.pool.Exec(j.Context(), statement, args...)
	require.NoError(j, err)
}

func (j *job) count(query string) (n int) {
	require.NoError(j, j.pool.QueryRow(j.Context(), query).Scan(&n))
	return n
}

// outbox is one way to keep and relay events, whose payload is text.
type outbox interface {
	// fill adds n events of 100 bytes, with no relay running.
	fill(n int)
	// publish commits one event.
	publish(payload string)
	// relay delivers until stop is called, which returns when no delivered row is left to record.
	relay(deliver func(payload []byte)) (stop func())
}

type peer struct {
	name string
	open func(*job) outbox
}

var filler = strings.Repeat("1", 100)

// BenchmarkDrain relays a backlog of b.N events to a sink that only counts.
func BenchmarkDrain(b *testing.B) {
	peers := []peer{{"braid", braid{}.open}}
	for _, batch := range []int{5000, 25_000, 100_000} {
		peers = append(peers, peer{fmt.Sprint("watermill-batch=", batch), watermillSQL{batch: batch, poll: 10 * time.Millisecond}.open})
	}
	for _, p := range peers {
		b.Run(p.name, func(b *testing.B) {
			j := newJob(b)
			o, delivered := p.open(j), newCountdown(b.N)
			o.fill(b.N)
			j.exec("ANALYZE")
			j.exec("CHECKPOINT")
			runtime.GC()
			b.ReportAllocs()
			b.ResetTimer()
			stop := o.relay(func([]byte) { delivered.count() })
			<-delivered.done
			stop()
			b.StopTimer()
			require.Zero(b, delivered.left.Load(), "duplicates")
		})
	}
}

// BenchmarkLatency times b.N events, some 20 ms apart, from just before their transaction to their delivery.
func BenchmarkLatency(b *testing.B) {
	for _, p := range []peer{{"braid", braid{}.open}, {"braid-own-commit", braid{ownCommit: true}.open}, {"watermill", watermillSQL{}.open}} {
		b.Run(p.name, func(b *testing.B) {
			o, began, arrived := p.open(newJob(b)), time.Now(), make(chan time.Duration, b.N+1)
			stop := o.relay(func(payload []byte) {
				sent, _ := strconv.Atoi(string(payload))
				arrived <- time.Since(began) - time.Duration(sent)
			})
			defer stop()
			o.publish("0") // The connections are open by the time that it arrives.
			<-arrived
			for range b.N {
				time.Sleep(5*time.Millisecond + rand.N(30*time.Millisecond))
				o.publish(strconv.Itoa(int(time.Since(began))))
			}
			took := make([]time.Duration, b.N)
			for i := range took {
				took[i] = <-arrived
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[b.N/2].Microseconds()), "p50-us")
			b.ReportMetric(float64(took[b.N*99/100].Microseconds()), "p99-us")
		})
	}
}

// BenchmarkIdle counts the statements of a bus with one external route and nothing to do, for b.N tenths of a second.
func BenchmarkIdle(b *testing.B) {
	j := newJob(b)
	defer braid{}.open(j).relay(func([]byte) {})()
	before, idle := j.statements.Load(), time.Duration(b.N)*time.Second/10
	time.Sleep(idle)
	b.ReportMetric(float64(j.statements.Load()-before)/idle.Seconds(), "statements/s")
}

// BenchmarkPublish commits b.N events from 16 goroutines while the relay runs.
func BenchmarkPublish(b *testing.B) {
	for _, p := range []peer{{"braid", braid{}.open}, {"braid-own-commit", braid{ownCommit: true}.open}, {"watermill", watermillSQL{}.open}} {
		b.Run(p.name, func(b *testing.B) {
			o, delivered := p.open(newJob(b)), newCountdown(b.N)
			defer o.relay(func([]byte) { delivered.count() })()
			var (
				writers sync.WaitGroup
				begun   atomic.Int64
			)
			b.ResetTimer()
			for range 16 {
				writers.Go(func() {
					for begun.Add(1) <= int64(b.N) {
						o.publish(filler)
					}
				})
			}
			writers.Wait()
			b.StopTimer()
			<-delivered.done
		})
	}
}
