package topology

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/braid-go/braid/internal/engine"
)

// Visitor makes a new topology of another, or says why it cannot.
//
// Those of this package leave alone the sinks that [Stage.DeadLetter] adds, which
// come and go with the stages that use them. Stages keep their interceptors, and
// new stages get the topology's [Defaults] but no interceptors.
type Visitor func(*Topology) (*Topology, error)

// ErrNoneSelected is the error of a visitor whose selector finds no stage to change.
var ErrNoneSelected = errors.New("the selector chooses no stage that a visitor can change")

// Visit applies the visitors in order, each to the result of the one before. t is unchanged.
func (t *Topology) Visit(visitors ...Visitor) (*Topology, error) {
	if t == nil {
		return nil, errors.New("there is no topology to visit: check the error of New")
	}
	for _, visit := range visitors {
		var err error
		if t, err = visit(t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// edit is the nodes of a topology while a visitor changes them.
type edit struct {
	nodes    []engine.Node
	selected []string        // the names of those to change
	channels map[string]bool // the names in use
}

// editing returns the visitor that makes a change and validates the result.
func editing(verb string, s Selector, change func(*edit) error) Visitor {
	return func(t *Topology) (*Topology, error) {
		g := (*engine.Graph)(t)
		e := edit{nodes: g.Nodes(), channels: map[string]bool{}}
		for _, n := range e.nodes {
			if !n.TakesLetters() && s(public(n)) {
				e.selected = append(e.selected, n.Name)
			}
			for _, ch := range n.In {
				e.channels[ch.Name] = true
			}
		}
		err := ErrNoneSelected
		if len(e.selected) > 0 {
			err = change(&e)
		}
		if err == nil {
			g, err = g.Rebuild(e.nodes)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", verb, err)
		}
		return (*Topology)(g), nil
	}
}

// rewriting returns the visitor that puts other nodes in place of each selected one.
func rewriting(verb string, s Selector, rewrite func(*edit, engine.Node) ([]engine.Node, error)) Visitor {
	return editing(verb, s, func(e *edit) error {
		var (
			next   []engine.Node
			faults []error
		)
		for _, n := range e.nodes {
			if !slices.Contains(e.selected, n.Name) {
				next = append(next, n)
			} else if nodes, err := rewrite(e, n); err != nil {
				faults = append(faults, fmt.Errorf("stage %q: %w", n.Name, err))
			} else {
				next = append(next, nodes...)
			}
		}
		e.nodes = next
		return errors.Join(faults...)
	})
}

func public(n engine.Node) Node { return Node(engine.Hide(n)) }

func channelNamed(name string) func(engine.Channel) bool {
	return func(ch engine.Channel) bool { return ch.Name == name }
}

// InsertBefore puts a stage on each input of type T of the selected stages, which
// must all have one. Other readers of a broadcast are not affected. build declares
// a stage from in to out, with a name of its own; at is the selected stage.
func InsertBefore[T any](s Selector, build func(at Node, in, out Channel[T]) AnyStage) Visitor {
	return rewriting("insert before", s, func(e *edit, n engine.Node) ([]engine.Node, error) {
		added, err := insertBefore(e, &n, build)
		return append(added, n), err
	})
}

// InsertAfter is like [InsertBefore] for each output of type T, side channels
// included but not dead letters. Other producers of the channel are not affected.
func InsertAfter[T any](s Selector, build func(at Node, in, out Channel[T]) AnyStage) Visitor {
	return rewriting("insert after", s, func(e *edit, n engine.Node) ([]engine.Node, error) {
		added, err := insertAfter(e, &n, build)
		return append([]engine.Node{n}, added...), err
	})
}

// Wrap puts each selected stage between two others, as [InsertBefore] and
// [InsertAfter] do. To run code around each call instead, use an [Interceptor].
func Wrap[I, O any](s Selector, before func(at Node, in, out Channel[I]) AnyStage, after func(at Node, in, out Channel[O]) AnyStage) Visitor {
	return rewriting("wrap", s, func(e *edit, n engine.Node) ([]engine.Node, error) {
		first, errBefore := insertBefore(e, &n, before)
		last, errAfter := insertAfter(e, &n, after)
		return slices.Concat(first, []engine.Node{n}, last), errors.Join(errBefore, errAfter)
	})
}

func insertBefore[T any](e *edit, n *engine.Node, build func(Node, Channel[T], Channel[T]) AnyStage) ([]engine.Node, error) {
	at := public(*n)
	return splice(e, &n.In, "input", ".before."+n.Name, func(old, fresh Channel[T]) AnyStage { return build(at, old, fresh) })
}

func insertAfter[T any](e *edit, n *engine.Node, build func(Node, Channel[T], Channel[T]) AnyStage) ([]engine.Node, error) {
	at := public(*n)
	return splice(e, &n.Out, "output", ".after."+n.Name, func(old, fresh Channel[T]) AnyStage { return build(at, fresh, old) })
}

// splice moves each of a node's ends of type T to a fresh channel, and returns the
// stages that link those to the old ones.
func splice[T any](e *edit, ends *[]engine.Channel, side, suffix string, link func(old, fresh Channel[T]) AnyStage) ([]engine.Node, error) {
	var added []AnyStage
	*ends = slices.Clone(*ends)
	for i, ch := range *ends {
		if ch.Type != reflect.TypeFor[T]() {
			continue
		}
		fresh := NewChannel[T](e.freshName(ch.Name + suffix))
		added = append(added, link(Channel[T]{engine.NewChannel[T](ch.Name, ch.Broadcast)}, fresh))
		(*ends)[i] = ch.Redirect(fresh.erased)
	}
	if len(added) == 0 {
		return nil, fmt.Errorf("it has no %s of type %v: narrow the selector", side, reflect.TypeFor[T]())
	}
	return nodesOf(added), nil
}

func (e *edit) freshName(base string) string {
	name := base
	for i := 2; e.channels[name]; i++ {
		name = fmt.Sprint(base, "-", i)
	}
	e.channels[name] = true
	return name
}

// Replace puts the stages that build returns in place of each selected one, which
// may be among them. They are wired by their channels, and have their own options.
//
// The old stage's interceptors go to the new one with the same name, kind and
// payload type. It is an error if it has some and there is no such stage.
func Replace(s Selector, build func(old Node) []AnyStage) Visitor {
	return rewriting("replace", s, func(_ *edit, old engine.Node) ([]engine.Node, error) {
		nodes := nodesOf(build(public(old)))
		if !intercepted(old) {
			return nodes, nil
		}
		i := slices.IndexFunc(nodes, func(n engine.Node) bool {
			return n.Name == old.Name && n.Kind == old.Kind && n.Payload == old.Payload
		})
		if i < 0 {
			return nil, errors.New("its interceptors would be lost: keep its name, kind and payload type, or call Intercept afterwards")
		}
		if !intercepted(nodes[i]) {
			nodes[i].Hooks, nodes[i].Initializers = old.Hooks, old.Initializers
		}
		return nodes, nil
	})
}

func intercepted(n engine.Node) bool { return len(n.Hooks)+len(n.Initializers) > 0 }

// Configure changes the options of the selected stages, whatever their types.
// [Stage.Key] needs the type, so use [Replace] to set that.
func Configure(s Selector, change func(Stage[any]) Stage[any]) Visitor {
	return rewriting("configure", s, func(_ *edit, n engine.Node) ([]engine.Node, error) {
		key := n.Key
		n.Key = nil
		if n = change(Stage[any]{n}).n; n.Key != nil {
			return nil, errors.New("its Key needs the type of its input: use Replace")
		}
		n.Key = key
		return []engine.Node{n}, nil
	})
}
