package demo

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// The shop's troubles, by the number of the batch. Each period starts late enough for a baseline.
const (
	// badEvery is the period of an order whose total cannot be converted. The first comes soon.
	badEvery, firstBad = 90, 4
	// outlierEvery is that of a payment far above the usual.
	outlierEvery = 200
	// driftEvery is how long payments go without a "riskScore", and then with one.
	driftEvery = 400
)

type object = map[string]any

type event struct {
	Type    string `json:"type"`
	Source  string `json:"source"`
	Payload object `json:"payload"`
}

// shop invents the events of a web shop.
type shop struct {
	*rand.Rand
	batch   int
	orderID int64
}

// newShop numbers its orders from the time in seconds, so that a restart repeats none.
func newShop(seed uint64, now int64) shop {
	return shop{Rand: rand.New(rand.NewPCG(seed, 0)), orderID: now * 10} //nolint:gosec // Sample data.
}

func (s *shop) next() []event {
	s.batch++
	var events []event
	for range 1 + s.IntN(2) {
		s.orderID++
		total := 20 + s.Float64()*130
		events = append(events, s.order(total), s.payment(total))
	}
	if s.batch%badEvery == firstBad {
		events[0].Payload["total"] = s.pick("1,299.00", "12,50", "n/a")
	}
	if s.batch%outlierEvery == 0 {
		events[1].Payload["amount"] = json.Number(money(3500 + s.Float64()*1000))
	}
	if s.IntN(2) == 0 {
		events = append(events, event{"shipment.dispatched", "warehouse", object{
			"orderId": s.orderID - 40, "carrier": s.pick("dhl", "ups", "posti"), "weightGrams": 300 + s.IntN(2000),
		}})
	}
	if s.IntN(3) == 0 {
		user := s.customer()
		user["newsletter"] = s.pick("yes", "no")
		events = append(events, event{"user.signed_up", "accounts", user})
	}
	return events
}

func (s *shop) order(total float64) event {
	items := make([]object, 1+s.IntN(2))
	for i := range items {
		items[i] = object{"sku": s.pick("MUG-01", "TEE-12", "CAP-07", "BAG-03"), "quantity": 1 + s.IntN(3)}
	}
	payload := object{"orderId": s.orderID, "total": money(total), "currency": "EUR", "customer": s.customer(), "items": items}
	if s.IntN(4) == 0 {
		payload["coupon"] = s.pick("WELCOME10", "SPRING")
	}
	return event{"order.created", "web-shop", payload}
}

func (s *shop) payment(total float64) event {
	payload := object{"orderId": s.orderID, "amount": json.Number(money(total)), "currency": "EUR", "method": s.pick("card", "card", "invoice", "wallet")}
	if s.batch/driftEvery%2 == 1 {
		payload["riskScore"] = 10 + s.IntN(30)
	}
	return event{"payment.captured", "payments", payload}
}

func (s *shop) customer() object {
	first, last := s.pick("Aino", "Bruno", "Chloe", "Dev", "Elif", "Femi"), s.pick("Berg", "Costa", "Novak", "Okafor", "Sato")
	return object{
		"name": first + " " + last, "email": strings.ToLower(fmt.Sprintf("%s.%s@example.com", first, last)),
		"country": s.pick("fi", "de", "fr", "nl", "pt"),
	}
}

func (s *shop) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func money(amount float64) string { return strconv.FormatFloat(amount, 'f', 2, 64) }
