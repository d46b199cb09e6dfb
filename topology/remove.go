package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/braid-go/braid/internal/engine"
)

// Remove takes the selected stages out. One in the middle of the graph must have
// one input and one output of the same type, which are then joined. A branch can
// go whatever its types, if its source or its end is selected with it.
func Remove(s Selector) Visitor {
	return editing("remove", s, func(e *edit) error {
		for e.dropLooseEnd() {
		}
		for _, name := range e.selected {
			i := slices.IndexFunc(e.nodes, func(n engine.Node) bool { return n.Name == name })
			if i < 0 {
				continue
			}
			n := e.nodes[i]
			e.nodes = slices.Delete(e.nodes, i, i+1)
			if err := e.bypass(n); err != nil {
				return fmt.Errorf("stage %q: %w", name, err)
			}
		}
		return nil
	})
}

// dropLooseEnd drops a selected node that nothing feeds or nothing follows, if there is one.
func (e *edit) dropLooseEnd() bool {
	i := slices.IndexFunc(e.nodes, func(n engine.Node) bool {
		return slices.Contains(e.selected, n.Name) && (!slices.ContainsFunc(n.In, e.written) || !slices.ContainsFunc(n.Out, e.read))
	})
	if i >= 0 {
		e.nodes = slices.Delete(e.nodes, i, i+1)
	}
	return i >= 0
}

// bypass joins the channels on either side of a node that has been taken out.
func (e *edit) bypass(n engine.Node) error {
	if len(n.In) != 1 || len(n.Out) != 1 {
		return errors.New("it has several inputs or outputs, so its neighbours cannot be joined: use Replace")
	}
	in, out := n.In[0], n.Out[0]
	switch {
	case in.Type != out.Type:
		return fmt.Errorf("it turns %v into %v, so its neighbours cannot be joined: use Replace", in.Type, out.Type)
	case !e.written(out) && (in.Broadcast || !out.Broadcast):
		for i := range e.nodes {
			e.nodes[i].In = redirect(e.nodes[i].In, out, in)
		}
	case !e.read(in):
		for i := range e.nodes {
			e.nodes[i].Out = redirect(e.nodes[i].Out, in, out)
		}
		if e.written(in) {
			return fmt.Errorf("the dead letters on channel %q cannot be moved to channel %q: use Replace", in.Name, out.Name)
		}
	default:
		return fmt.Errorf("channel %q has other readers and channel %q other producers, so only a stage can join them: use Replace", in.Name, out.Name)
	}
	return nil
}

// redirect returns a copy of channels with to in place of from.
func redirect(channels []engine.Channel, from, to engine.Channel) []engine.Channel {
	channels = slices.Clone(channels)
	for i, ch := range channels {
		if ch.Name == from.Name {
			channels[i] = ch.Redirect(to)
		}
	}
	return channels
}

func (e *edit) read(ch engine.Channel) bool {
	return slices.ContainsFunc(e.nodes, func(n engine.Node) bool { return slices.ContainsFunc(n.In, channelNamed(ch.Name)) })
}

func (e *edit) written(ch engine.Channel) bool {
	return slices.ContainsFunc(e.nodes, func(n engine.Node) bool { return slices.ContainsFunc(n.Outputs(), channelNamed(ch.Name)) })
}
