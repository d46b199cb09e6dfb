package pipelinetest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
)

// own begins the names of the stages and channels that the rig adds.
const own = "pipelinetest: "

// rig is what stands in for the world around a topology.
type rig struct {
	t testing.TB
	config
	entries map[string]*entry
	exits   map[string]*exit
	letters []*exit
}

func newRig(t testing.TB, options []Option) *rig {
	r := &rig{t: t, entries: map[string]*entry{}, exits: map[string]*exit{}}
	r.timeout, r.failWrites = 10*time.Second, map[string]func(message.Record) error{}
	for _, apply := range options {
		apply(&r.config)
	}
	return r
}

// check ends the test if there is an error.
func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("pipelinetest: %v", err)
	}
}

func (r *rig) entry(name string) *entry {
	r.t.Helper()
	r.check(has(r.entries, "input", name))
	return r.entries[name]
}

func (r *rig) exit(name string) *exit {
	r.t.Helper()
	r.check(has(r.exits, "output", name))
	return r.exits[name]
}

func has[V any](ends map[string]V, kind, name string) error {
	if _, ok := ends[name]; ok {
		return nil
	}
	return fmt.Errorf("there is no %s named %q: the %ss are %q", kind, name, kind, slices.Sorted(maps.Keys(ends)))
}

func sameType(name string, carried, used reflect.Type) error {
	if carried == used {
		return nil
	}
	return fmt.Errorf("%q carries %v, not %v", name, carried, used)
}

// surround returns the node with a source for each of its inputs, and a collector for each output.
func (r *rig) surround(n engine.Node) []engine.Node {
	r.t.Helper()
	nodes := []engine.Node{n}
	for _, ch := range n.In {
		e := r.newEntry(ch.Name, ch.Type, connector.Info{System: "memory", Topic: ch.Name, Redelivers: true}, describe)
		if e.payloads == nil || e.raw {
			r.check(fmt.Errorf("the stage reads the channel %q: send to it with Values or Messages, by that name", ch.Name))
		}
		records := engine.NewChannel[[]byte](own+ch.Name, false)
		nodes = append(nodes,
			plain(engine.Read(own+"read "+ch.Name, e, codec.Bytes(), records)),
			plain(e.payloads.supply(own+"supply "+ch.Name, records, ch, e.given)))
	}
	for _, ch := range n.Outputs() {
		if ch.Name != "" { // the graph adds the channel of a dead-letter sink itself
			x := &exit{carries: ch.Type}
			r.exits[ch.Name] = x
			nodes = append(nodes, plain(ch.Collect(own+"collect "+ch.Name, x.collect)))
		}
	}
	return nodes
}

// describe makes the value of a record that no codec will decode, but a dead letter may show.
func describe(_ context.Context, _ string, payload any) ([]byte, error) {
	switch p := payload.(type) {
	case []byte:
		return p, nil
	case string:
		return []byte(p), nil
	}
	if data, err := json.Marshal(payload); err == nil {
		return data, nil
	}
	return fmt.Appendf(nil, "%+v", payload), nil
}

// swap returns the nodes with the rig in place of their connectors.
func (r *rig) swap(nodes []engine.Node) []engine.Node {
	r.t.Helper()
	var swapped []engine.Node
	for _, n := range nodes {
		switch {
		case strings.HasPrefix(n.Name, own):
		case n.Inlet != nil:
			r.newInlet(n)
		case n.Source != nil:
			e := r.newEntry(n.Name, n.Out[0].Type, n.Info(), n.Encode)
			if n.Source = e; e.annotated {
				out, decoded := n.Out[0], n.Out[0]
				decoded.Name, decoded.Broadcast = own+n.Name, false
				n.Out = []engine.Channel{decoded}
				swapped = append(swapped, plain(e.payloads.annotate(own+"annotate "+n.Name, decoded, out, e.given)))
			}
		case n.Sink != nil:
			x := &exit{carries: n.In[0].Type, info: n.Info(), decode: n.Decode, fail: r.failWrites[n.Name]}
			if r.exits[n.Name], n.Sink = x, x; n.TakesLetters() {
				r.letters = append(r.letters, x)
			}
		}
		swapped = append(swapped, n)
	}
	for _, in := range r.inputs {
		r.entry(in.to)
	}
	for name := range r.failWrites {
		r.sink(name)
	}
	return swapped
}

func (r *rig) sink(name string) *exit {
	r.t.Helper()
	x := r.exit(name)
	if x.decode == nil {
		r.check(fmt.Errorf("%q is a channel, not a sink, so it has no records", name))
	}
	return x
}

// plain keeps the topology's default policy off one of the rig's stages.
func plain(n engine.Node) engine.Node {
	n.Policy = engine.Policy{Timeout: -1, Retry: engine.Backoff{Attempts: 1}, Action: engine.Stop}
	return n
}

func userStats(all pipeline.Stats) pipeline.Stats {
	return slices.DeleteFunc(all, func(s pipeline.StageStats) bool { return strings.HasPrefix(s.Name, own) })
}
