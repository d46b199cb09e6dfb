package interfaces

import (
	"fmt"
	"testing"
)

// The size is the number of mappings.
func BenchmarkPipeline(b *testing.B) {
	sized(b, 10, 100, 1_000, func(b *testing.B, n int) {
		const path = "/api/pipelines/meters"
		s, payload := serve(b, b.TempDir()), readings(seeded(), n)
		text := definition("meters", "events.raw", join(n, ",", func(i int) string {
			return fmt.Sprintf(`{"sourceField":"sensor%d","destinationField":"bank%d.value%[1]d","conversion":%[3]q}`,
				i, i/10, []string{"NONE", "TO_STRING", "TO_DOUBLE", "TO_LONG"}[i%4])
		}))
		remove := func(b *testing.B) { s.try(b, "DELETE "+path, "") }
		// anew leaves a draft of version 1, and then makes the requests.
		anew := func(routes ...string) func(*testing.B) {
			return func(b *testing.B) {
				remove(b)
				s.rest(b, "POST /api/pipelines", text)
				for _, route := range routes {
					s.rest(b, "POST "+path+route, "")
				}
			}
		}
		apply, draft, active := words("pipelines apply", file(b, text)), marks{"DRAFT": 1}, marks{"ACTIVE": 1}
		s.run(b,
			feature{name: "create", route: "POST /api/pipelines", body: text, args: apply, want: draft, before: remove},
			feature{name: "update", route: "PUT " + path, body: text, args: apply, want: draft, before: anew()},
			feature{name: "test", route: "POST " + path + "/test", body: payload, args: words("pipelines test meters --file", file(b, payload)),
				want: marks{`"value`: n}, before: anew()},
			feature{name: "deploy", route: "POST " + path + "/versions/1/deploy", args: words("pipelines deploy meters"), want: active, before: anew()},
			feature{name: "redeploy", route: "POST " + path + "/versions/2/deploy", args: words("pipelines deploy meters"), want: active,
				before: anew("/versions/1/deploy", "/draft")},
			feature{name: "pause", route: "POST " + path + "/pause", args: words("pipelines pause meters"), want: marks{"PAUSED": 1},
				before: anew("/versions/1/deploy")},
			feature{name: "resume", route: "POST " + path + "/resume", args: words("pipelines resume meters"), want: active,
				before: anew("/versions/1/deploy", "/pause")},
		)
	})
}

// The size is the number of deployed pipelines.
func BenchmarkFleet(b *testing.B) {
	sized(b, 1, 10, 100, func(b *testing.B, n int) {
		s := serve(b, b.TempDir())
		ready := make([]string, n)
		for i := range n {
			s.deploy(b, fmt.Sprint("fleet", i), "events.raw")
			ready[i] = fmt.Sprintf(`braid_pipeline_ready{pipeline="fleet%d",role="runner"} 1`, i)
		}
		s.fill(b, seeded(), 1, false)
		s.awaitText(b, "GET /api/status", `"eventsProcessed":1`)
		s.settle(b)
		s.run(b,
			feature{name: "list", route: "GET /api/pipelines", args: words("pipelines list"), want: marks{"ACTIVE": n}},
			feature{name: "status", route: "GET /api/status", args: words("status"), want: marks{"UP": 1, "fleet": n}},
			feature{name: "health", route: "GET /api/health", want: marks{"UP": 1}},
			feature{name: "metrics", route: "GET /metrics", want: marks{`braid_pipeline_ready{pipeline="fleet`: n}},
		)
		b.Run("start/cli", func(b *testing.B) { // Until every pipeline is ready, after a clean stop.
			measure(b, s.stop, func() string {
				s.start(b)
				s.awaitText(b, "GET /metrics", ready...)
				return s.rest(b, "GET /api/health", "")
			}, marks{"UP": 1})
		})
	})
}
