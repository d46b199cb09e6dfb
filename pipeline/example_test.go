package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// evensOf copies the even numbers of one topic to another.
func evensOf(from, to *memory.Topic) *topology.Topology {
	numbers, evens := topology.NewChannel[int]("numbers"), topology.NewChannel[int]("evens")
	t, err := topology.New(
		topology.Read("read", from.Source(), codec.JSON[int](), numbers),
		topology.Filter("even", numbers, evens, func(m message.Message[int]) bool { return m.Payload%2 == 0 }),
		topology.Write("write", evens, codec.JSON[int](), to.Sink()),
	)
	if err != nil {
		panic(err)
	}
	return t
}

func ExampleRun() {
	from, to := memory.Of("numbers", "1", "2", "3", "4"), memory.NewTopic("evens")
	err := pipeline.Run(context.Background(), evensOf(from, to))
	fmt.Println(to.Values(), from.Committed(), err)
	// Output: [2 4] 4 <nil>
}

// By default a failure stops the pipeline, with nothing committed past it.
func ExampleRun_failure() {
	from, to := memory.Of("numbers", "2", "three", "4"), memory.NewTopic("evens")
	err := pipeline.Run(context.Background(), evensOf(from, to))
	if failure, ok := errors.AsType[*ack.StageError](err); ok {
		fmt.Println(failure.Stage, "failed on", failure.Origin)
	}
	fmt.Println(to.Values(), from.Committed())
	// Output:
	// read failed on memory numbers[0]@1
	// [2] 1
}

func ExampleStart() {
	ctx := context.Background()
	from, to := memory.NewTopic("numbers"), memory.NewTopic("evens")
	p := pipeline.Start(ctx, evensOf(from, to), pipeline.Config{})

	from.Append(message.Record{Value: []byte("2")})
	_ = to.WaitFor(ctx, 1)

	p.Stop() // finishes and commits what is in flight
	err := p.Wait()
	fmt.Println(to.Values(), from.Committed(), err)
	// Output: [2] 1 <nil>
}

func ExamplePipeline_Pause() {
	from, to := memory.NewTopic("numbers"), memory.NewTopic("evens")
	p := pipeline.Start(context.Background(), evensOf(from, to), pipeline.Config{})

	p.Pause()
	from.Append(message.Record{Value: []byte("2")})
	from.Close()
	fmt.Println(p.Health().Paused, to.Values())

	p.Resume()
	_ = p.Wait()
	fmt.Println(p.Health().Paused, to.Values())
	// Output:
	// true []
	// false [2]
}

func ExampleReadiness() {
	ctx := context.Background()
	p := pipeline.Start(ctx, evensOf(memory.NewTopic("numbers"), memory.NewTopic("evens")), pipeline.Config{})
	mux := http.NewServeMux()
	mux.Handle("/readyz", pipeline.Readiness(p.Health))
	mux.Handle("/livez", pipeline.Liveness(p.Health))
	get := func(path string) {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Print(w.Code, " ", w.Body)
	}

	_ = p.WaitReady(ctx)
	get("/readyz")
	p.Stop()
	_ = p.Wait()
	get("/livez")
	// Output:
	// 200 {"ready":true,"live":true,"paused":false}
	// 503 {"ready":false,"live":false,"paused":false,"reason":"the pipeline has stopped"}
}

func ExamplePipeline_Stats() {
	p := pipeline.Start(context.Background(), evensOf(memory.Of("numbers", "1", "2", "3"), memory.NewTopic("evens")), pipeline.Config{})
	_ = p.Wait()
	for _, s := range p.Stats() {
		fmt.Printf("%-5s received %d, succeeded %d, filtered %d\n", s.Name, s.Received, s.Succeeded, s.Filtered)
	}
	// Output:
	// read  received 3, succeeded 3, filtered 0
	// even  received 3, succeeded 1, filtered 2
	// write received 1, succeeded 1, filtered 0
}
