package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"time"

	"github.com/braid-go/braid/ack"
)

// catalog is the client of a price service.
type catalog struct {
	url    string
	client *http.Client
}

// price tells the failure policy what each kind of error means.
func (c catalog) price(ctx context.Context, l Line) (int, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+"/prices/"+url.PathEscape(l.SKU), nil)
	if err != nil {
		return 0, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return 0, ack.Unavailable(err)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		var cents int
		err := json.NewDecoder(resp.Body).Decode(&cents)
		return cents * l.Quantity, err
	case http.StatusNotFound:
		return 0, ack.Permanent(fmt.Errorf("the catalog has no article %q", l.SKU))
	default:
		return 0, ack.Unavailable(fmt.Errorf("the catalog answers %s", resp.Status))
	}
}

var prices = map[string]int{"tea": 450, "cup": 1200, "pot": 3900}

// servePrices starts a price service on loopback that takes 20 ms to answer.
func servePrices() *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /prices/{sku}", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(20 * time.Millisecond)
		if cents, ok := prices[r.PathValue("sku")]; ok {
			_ = json.NewEncoder(w).Encode(cents)
		} else {
			http.NotFound(w, r)
		}
	})
	return httptest.NewServer(mux)
}
