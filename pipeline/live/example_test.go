package live_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/live"
	"github.com/braid-go/braid/topology"
)

// numbers copies two numbers, and dead-letters a word.
func numbers() *topology.Topology {
	from, to, failed := memory.Of("in", "1", "two", "3"), memory.NewTopic("out"), memory.NewTopic("failed")
	numbers := topology.NewChannel[int]("numbers")
	t, err := topology.New(
		topology.Read("read", from.Source(), codec.JSON[int](), numbers).DeadLetter(failed.Sink()),
		topology.Write("write", numbers, codec.JSON[int](), to.Sink()),
	)
	if err != nil {
		panic(err)
	}
	return t
}

func ExampleHandler() {
	t := numbers()
	p := pipeline.Start(context.Background(), t, pipeline.Config{})

	mux := http.NewServeMux()
	mux.Handle("/debug/numbers/", live.Handler(t, p))

	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/debug/numbers/", nil))
	fmt.Println(page.Code, page.Header().Get("Content-Type"), p.Wait())
	// Output: 200 text/html; charset=utf-8 <nil>
}

func ExampleTake() {
	t := numbers()
	p := pipeline.Start(context.Background(), t, pipeline.Config{})
	_ = p.Wait()

	snapshot := live.Take(t, p)
	for _, edge := range snapshot.Edges {
		fmt.Println(edge.From, "->", edge.To, snapshot.Stats.Stage(edge.To).Succeeded)
	}
	// Output:
	// read -> write 2
	// read -> dead-letter 1
}
