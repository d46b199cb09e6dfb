package main

import "fmt"

// measurement is one figure of one Go benchmark. Lower is better.
type measurement struct {
	dir   string // of the package, from the repository's root
	bench string
	size  string // the value of -test.benchtime
	unit  string
	needs string // a broker's address that must be in the environment; no other is passed on
}

// comparison sets Braid's figure against the best of a peer's settings, or against a constant.
type comparison struct {
	peer     string
	settings []measurement
	constant float64
	// target is the least that the peer's figure divided by Braid's may be, or 0 if there is none.
	target float64
}

type workload struct {
	name, title string
	braid       measurement
	against     []comparison
}

const (
	kafkaEnv    = "BRAID_KAFKA_BROKERS"
	rabbitEnv   = "BRAID_RABBITMQ_URL"
	postgresEnv = "BRAID_POSTGRES_URL"
)

func timed(dir string) func(bench string) measurement {
	return func(bench string) measurement {
		return measurement{dir: dir, bench: bench, size: "500ms", unit: "ns/op"}
	}
}

func vs(peer string, target float64, settings ...measurement) comparison {
	return comparison{peer: peer, settings: settings, target: target}
}

// atMost is the target of a figure that may be that many times the peer's.
func atMost(times float64) float64 { return 1 / times }

func workloads() []workload {
	own, peers := timed("bench"), timed("bench/peers/inproc")
	benthos := func(target float64, bench string) comparison {
		return vs("Benthos", target, peers(bench+"/benthos-threads=1"), peers(bench+"/benthos-threads=2"))
	}
	watermill := func(bench string) comparison { return vs("Watermill", 2, peers(bench+"/watermill")) }
	chain, channels := own("Chain/braid"), own("Chain/channels")
	waiting := own("Concurrency/wait-1ms-256")
	waiting.size = "300000x"
	all := []workload{
		{"chain", "Five stages, acknowledged", chain, []comparison{
			benthos(15, "Chain"), watermill("Chain"), vs("channels", 2, channels), vs("function calls", atMost(2), own("Chain/calls")),
		}},
		{"boundary", "The same across a goroutine boundary", own("Chain/braid-boundary"), []comparison{vs("channels", 2, channels)}},
		{"fork", "Fork 1 to 8", peers("Fork/braid"), []comparison{benthos(8, "Fork"), watermill("Fork")}},
		{"join", "Join 100 to 1", peers("Join/braid"), []comparison{benthos(10, "Join"), watermill("Join")}},
		{"cpu", "A keyed CPU-bound stage on two cores", own("Concurrency/cpu-2"), []comparison{vs("one core", 1.8, own("Concurrency/cpu-1"))}},
		{"wait", "A stage that waits 1 ms, 256 at once", waiting, []comparison{{peer: "the ideal", constant: 1e6 / 256.0, target: 0.8}}},
		{"interceptor", "Five stages with an empty interceptor", own("Interceptor"), []comparison{vs("none", atMost(2), chain)}},
		{"metrics", "Five stages with metrics", own("Metrics"), []comparison{vs("none", atMost(3), chain)}},
		{"scope", "Five stages with a message scope", own("Scope/message"), []comparison{vs("none", atMost(3), chain)}},
	}
	all = append(all, eventWorkloads()...)
	all = append(all, platformWorkloads()...)
	all = append(all, kafkaWorkloads("kfake", "")...)
	all = append(all, kafkaWorkloads("kafka", kafkaEnv)...)

	queues := func(bench string) measurement {
		return measurement{"bench/peers/rabbitmq", "QueueToQueue/" + bench, "40000x", "ns/op", rabbitEnv}
	}
	return append(all, workload{"rabbitmq", "RabbitMQ, queue to queue", queues("braid/default"), []comparison{
		vs("Watermill", 2, queues("watermill/handlers=64"), queues("watermill/handlers=256")),
		vs("hand-written loop", 0.9, queues("hand/prefetch=500"), queues("hand/prefetch=4000")),
	}})
}

func kafkaWorkloads(broker, needs string) (all []workload) {
	kafka := func(bench, unit string) measurement {
		return measurement{"bench/peers/kafka", bench, "1x", unit, needs}
	}
	for _, c := range []struct {
		size                   int
		compression            string
		benthos, streams, loop float64
	}{
		{100, "none", 4, 2, atMost(1.25)},
		{1024, "none", 2, 0, atMost(1.1)},
		{100, "lz4", 0, 0, 0},
		{1024, "lz4", 0, 0, 0},
	} {
		of := func(peer string) measurement {
			return kafka(fmt.Sprintf("Copy/size=%d/compression=%s/peer=%s", c.size, c.compression, peer), "cpu-ns/record")
		}
		w := workload{
			fmt.Sprintf("%s-%d-%s", broker, c.size, c.compression),
			fmt.Sprintf("Topic to topic on %s, %d B, compression %s", broker, c.size, c.compression),
			of("braid"), []comparison{vs("Benthos", c.benthos, of("benthos")), vs("hand-written loop", c.loop, of("loop"))},
		}
		if c.compression == "none" {
			w.against = append(w.against, vs("Watermill", 2, of("watermill")))
		}
		if needs != "" && c.size == 100 {
			w.against = append(w.against, vs("Kafka Streams", c.streams, of("streams")))
		}
		if all = append(all, w); c.streams > 0 {
			all = append(all, workload{broker + "-replicate", fmt.Sprintf("`braid replicate` on %s, 100 B", broker), of("braid-cli"), w.against[1:2]})
		}
	}
	if needs == "" {
		return all
	}
	return append(all,
		workload{"latency", "Topic to topic at 1,000 records a second", kafka("Latency/peer=braid", "p99-us"), []comparison{
			vs("hand-written loop", atMost(1.25), kafka("Latency/peer=loop", "p99-us")),
		}},
		workload{"idle", "An idle pipeline", kafka("Idle/peer=braid", "cpu-percent"), []comparison{{peer: "the limit", constant: 1, target: 1}}})
}

func eventWorkloads() []workload {
	const dir = "bench/peers/events"
	bus := timed(dir)
	outbox := func(bench, size, unit string) measurement { return measurement{dir, bench, size, unit, postgresEnv} }
	drain := func(peer string) measurement { return outbox("Drain/"+peer, "100000x", "ns/op") }
	latency := func(peer string) measurement { return outbox("Latency/"+peer, "200x", "p99-us") }
	publish := func(peer string) measurement { return outbox("Publish/"+peer, "5000x", "ns/op") }
	return []workload{
		{"bus", "The event bus in process", bus("Bus/braid"), []comparison{
			vs("Watermill's event bus", 10, bus("Bus/watermill-typed/blocking=false"), bus("Bus/watermill-typed/blocking=true")),
			vs("Watermill's router alone", 0, bus("Bus/watermill-bytes/blocking=false"), bus("Bus/watermill-bytes/blocking=true")),
		}},
		{"outbox-drain", "Outbox, a backlog of 100,000", drain("braid"), []comparison{
			vs("watermill-sql", 2, drain("watermill-batch=5000"), drain("watermill-batch=25000"), drain("watermill-batch=100000")),
		}},
		{"outbox-million", "Outbox, a backlog of a million", outbox("Drain/braid", "1000000x", "ns/op"), []comparison{vs("100,000", 1, drain("braid"))}},
		{"outbox-latency", "Outbox, commit to delivery", latency("braid"), []comparison{vs("watermill-sql", 100, latency("watermill"))}},
		{"outbox-polled", "The same with no wake-up", latency("braid-own-commit"), []comparison{vs("watermill-sql", 0, latency("watermill"))}},
		{"outbox-publish", "Outbox, commits from 16 writers", publish("braid"), []comparison{vs("watermill-sql", 0, publish("watermill"))}},
	}
}

func platformWorkloads() (all []workload) {
	for _, size := range []int{400, 10_000} {
		of := func(peer string) measurement {
			return timed("bench/peers/mapping")(fmt.Sprintf("Map/size=%d/peer=%s", size, peer))
		}
		all = append(all, workload{fmt.Sprint("mapping-", size), fmt.Sprintf("Five field mappings, %d B", size), of("braid"),
			[]comparison{vs("Bloblang", 10, of("bloblang")), vs("hand-written code", 0, of("hand"))}})
	}
	topics := func(peer string) measurement {
		return measurement{"bench/peers/kafka", "Mapping/peer=" + peer, "1x", "cpu-ns/record", kafkaEnv}
	}
	ingest := func(peer string) measurement {
		return measurement{"internal/platform/ingest", "Ingest/peer=" + peer, "2s", "ns/op", ""}
	}
	return append(all,
		workload{"mapping-topics", "`braid serve`, mapping topic to topic", topics("braid"), []comparison{vs("Kafka Streams with Jackson", 3, topics("streams"))}},
		workload{"mapping-ingest", "Ingest over REST, 64 clients", ingest("braid"), []comparison{vs("a bare handler", 0.7, ingest("bare"))}})
}
