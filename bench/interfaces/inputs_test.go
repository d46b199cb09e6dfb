package interfaces

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/envelope"
)

const parcelMappings = `{"sourceField":"tracking","destinationField":"parcel.code","conversion":"TO_UPPER"},
{"sourceField":"weightKg","destinationField":"parcel.mass","conversion":"TO_DOUBLE"},
{"sourceField":"postedAt","destinationField":"posted","conversion":"TO_TIMESTAMP","format":"epoch_seconds"},
{"sourceField":"recipient","destinationField":"to"},
{"sourceField":"recipient.phone","excluded":true},
{"sourceField":"scans[*].depot","destinationField":"route[*].stop"}`

var (
	cities = []string{"Tampere", "Malmö", "Kraków", "Porto", "Leeds", "Zürich", "Αθήνα", "Lyon"}
	kinds  = []string{"parcel.posted", "parcel.sorted", "parcel.loaded", "parcel.delivered"}
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(7, 11)) }

func join(n int, separator string, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

func definition(name, source, mappings string) string {
	return fmt.Sprintf(`{"name":%q,"sourceTopic":%q,"destinationTopic":"%[1]s.out","fieldMappings":[%[3]s]}`, name, source, mappings)
}

// parcel is a payload of about size bytes, most of which are its scans.
func parcel(r *rand.Rand, size int) string {
	return fmt.Sprintf(`{"tracking":"jj%012x","weightKg":"%.2f","postedAt":%d,"recipient":{"city":%q,"phone":"+358%09d"},"scans":[%s]}`,
		r.Int64N(1<<48), 0.1+30*r.Float64(), 1_770_000_000+r.IntN(1e7), cities[r.IntN(len(cities))], r.IntN(1e9),
		join(scans(size), ",", func(int) string {
			return fmt.Sprintf(`{"depot":"%s %d","lat":%.5f,"lon":%.5f,"damaged":%t}`,
				cities[r.IntN(len(cities))], r.IntN(90), 36+30*r.Float64(), 25*r.Float64(), r.IntN(50) == 0)
		}))
}

func scans(size int) int { return (size - 130) / 68 }

// readings is an object with n numeric fields, from sensor0 up.
func readings(r *rand.Rand, n int) string {
	return "{" + join(n, ",", func(i int) string { return fmt.Sprintf(`"sensor%d":%.2f`, i, 100*r.Float64()) }) + "}"
}

func event(kind, payload string) string {
	return fmt.Sprintf(`{"type":%q,"source":"depot","payload":%s}`, kind, payload)
}

func (s *server) deploy(b *testing.B, name, source string) {
	s.rest(b, "POST /api/pipelines", definition(name, source, parcelMappings))
	require.Contains(b, s.rest(b, "POST /api/pipelines/"+name+"/versions/1/deploy", ""), `"ACTIVE"`)
}

// fill sends n events of about 400 bytes. With faulty, every tenth has a weight that cannot be mapped.
func (s *server) fill(b *testing.B, r *rand.Rand, n int, faulty bool) (accepted []envelope.Event) {
	for batch := range slices.Chunk(make([]struct{}, n), 250) {
		var answer []envelope.Event
		require.NoError(b, json.Unmarshal([]byte(s.rest(b, "POST /api/events/batch", "["+join(len(batch), ",", func(i int) string {
			payload := parcel(r, 400)
			if faulty && i%10 == 0 {
				payload = strings.Replace(payload, `"weightKg":"`, `"weightKg":"about `, 1)
			}
			return event(kinds[(len(accepted)+i)%len(kinds)], payload)
		})+"]")), &answer))
		accepted = append(accepted, answer...)
	}
	return accepted
}
