package manual

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
)

// assumed sets up what a page expects its reader to have already.
var assumed = map[string]func(*shell){
	"docs/archive.md": func(s *shell) {
		s.must(`sed 's/^name: .*/name: orders/' examples/orders.yaml | braid pipelines apply - --deploy`)
	},
	"docs/models.md": func(s *shell) {
		provider := modeltest.NewProvider(s.t, modeltest.Say(http.StatusServiceUnavailable, "{}"))
		s.replace["http://127.0.0.1:11434"] = provider.URL
		s.must("export BRAID_DETECT_EXPLANATION_URL=" + provider.URL)
	},
	"docs/replicate.md": func(s *shell) {
		old := kafkatest.NewFake(s.t, kfake.ClusterID("old"), kfake.SeedTopics(1, "orders"))
		old.Produce("orders", kafkatest.Records("a", "b")...)
		s.replace["old:9092"], s.replace["kafka:9092"] = old.Brokers[0], old.Brokers[0]
		s.replace["new:9092"] = kafkatest.NewFake(s.t, kfake.ClusterID("new")).Brokers[0]

		certified := httptest.NewTLSServer(nil)
		certified.Close()
		s.replace["new:9093"] = kafkatest.NewFake(s.t, kfake.ClusterID("secured"), kfake.TLS(certified.TLS),
			kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "mover", "a password")).Brokers[0]
		s.save("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))
		s.save("password", "a password")
		s.replace["/run/secrets/kafka"] = "password"
	},
}
