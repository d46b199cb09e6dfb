package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/kafkatest"
)

func TestARefusedOutputIsRetriedAsErrorHandlingSays(t *testing.T) {
	eachFixture(t, func(f *fixture) {
		if f.kafka.Fake == nil {
			f.Skip("it needs a broker that refuses on demand")
		}
		f.start()
		f.create(strings.Replace(f.definition(false, "TO_LONG"), `"errorHandling":{`, `"errorHandling":{"retries":2,"backoffMs":1,`, 1))
		f.deploy(1)
		refuse := func(err *kerr.Error, times int, value string) []string {
			f.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: f.out, Err: err, Count: times})
			f.send(value)
			return kafkatest.Values(f.outputs())
		}
		assert.Equal(f, []string{`{"m":1}`}, refuse(kerr.PolicyViolation, 2, `{"n":1}`))
		assert.Len(f, refuse(kerr.PolicyViolation, 3, `{"n":2}`), 1)
		assert.Len(f, refuse(kerr.MessageTooLarge, 1, `{"n":3}`), 1)
		if letters := f.kafka.Read(f.letters); assert.Len(f, letters, 2) {
			assert.Contains(f, headers(letters[0]), "braid-attempts=3")
			assert.Contains(f, headers(letters[1]), "braid-attempts=1")
		}
	})
}
