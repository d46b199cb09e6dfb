package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// close carries out the partition's next emission: it emits the windows whose watermark has come.
func (g *aggregator[T, A]) close(p *partitionWindows[T, A]) {
	g.lock.Lock()
	defer g.lock.Unlock()
	a, st := p.assignment, g.worker.stage

	a.source.mu.Lock()
	finished := a.finished
	e := p.tether.emitted[slices.IndexFunc(p.tether.emitted, func(e *emission) bool { return !e.begun })]
	e.begun = true
	root := e.root
	a.source.mu.Unlock()

	strays := g.catchUp(p, finished.seq)
	watermark := max(p.closed, p.idleMark)
	for len(p.rises) > 0 && p.rises[0].seq < finished.seq {
		watermark, p.rises = max(watermark, p.rises[0].watermark), p.rises[1:]
	}
	p.closed, p.lowest = watermark, none
	due, lowest := map[int64]*window[A]{}, int64(none)
	if len(strays) > 0 {
		lowest = strays[0].offset
	}
	if len(p.postponed) > 0 {
		p.lowest = p.postponed[0].offset
	}
	for end, w := range p.open {
		if end <= watermark {
			due[end], lowest = w, min(lowest, w.lowest)
			delete(p.open, end)
		} else {
			p.lowest = min(p.lowest, w.lowest)
		}
	}
	p.publish(func() {
		if e.lowest = lowest; len(due) > 0 {
			e.mark = &mark{g.Size, g.Slide, watermark, max(finished.offset, p.replayed)}
		}
	})

	root.Observe(acktree.ObserverFunc(func(o acktree.Outcome) { a.endEmission(st.Name, p.tether, e, o) }))
	for _, s := range strays {
		g.sendStray(root.Fork(), s)
	}
	for _, end := range slices.Sorted(maps.Keys(due)) {
		w := due[end]
		r := Windowed[A]{Start: time.Unix(0, end-int64(g.Size)).UTC(), End: time.Unix(0, end).UTC(), Topic: a.Topic, Partition: a.ID}
		for i, key := range w.keys {
			if root.Futile() || st.run.aborted() {
				st.abandon(root)
				return
			}
			r.Key, r.Value = key, w.values[i]
			g.emit(st.envelope(root.Fork(), metadata.Set{}.Add(message.Target{Key: []byte(key), Time: r.Start})), r)
		}
	}
	root.Release()
}

// watchIdle closes the windows of partitions whose records no longer move the watermark.
func (g *aggregator[T, A]) watchIdle() {
	st := g.worker.stage
	sources := st.run.entriesOf(st.In[0])
	for syncx.Sleep(st.run.work, max(g.Idle/4, time.Millisecond)) {
		for _, e := range sources {
			s := e.(*source)
			if s.Info().Bounded {
				continue
			}
			var all []*partitionWindows[T, A]
			s.mu.Lock()
			for _, a := range s.assignments {
				if t := a.tethers[st]; t != nil {
					all = append(all, t.windows.(*partitionWindows[T, A]))
				}
			}
			s.mu.Unlock()
			for _, p := range all {
				g.closeIfIdle(p)
			}
		}
	}
}

// closeIfIdle lets time go on in a partition that has sent the stage nothing for a
// while, but only for want of records: not in an outage, a pause or a jam.
func (g *aggregator[T, A]) closeIfIdle(p *partitionWindows[T, A]) {
	g.lock.Lock()
	defer g.lock.Unlock()
	a, now := p.assignment, time.Now()
	if p.arrived || !a.source.run.admitting() || a.source.outage() != nil {
		p.arrived, p.quietSince = false, now
	}
	if len(p.open) == 0 || now.Sub(p.quietSince) < g.Idle {
		return
	}

	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	if a.inFlight.Count+a.backlog.Count > 0 || a.lag.Load() > 0 {
		// Records that do not reach the stage still tell the time, if it is theirs that counts.
		if now = a.finished.time; g.Time != nil || g.retimed.Load() || now.IsZero() || now.After(time.Now()) {
			return
		}
	}
	ends := slices.Collect(maps.Keys(p.open))
	watermark := min(now.Add(-g.Grace).UnixNano(), slices.Max(ends))
	if watermark >= slices.Min(ends) && watermark > p.idleMark && !a.revoking {
		p.idleMark = watermark
		a.beginEmission(p.tether)
	}
}

// feedsWindow reports whether a channel's messages can reach a window stage.
func (r *Run) feedsWindow(ch Channel) bool {
	return slices.ContainsFunc(r.stages, func(st *stage) bool {
		return st.Kind == KindWindow && slices.ContainsFunc(r.upstreamOf(st.In[0]), func(up *stage) bool {
			return slices.ContainsFunc(up.Out, func(out Channel) bool { return out.Name == ch.Name })
		})
	})
}

// checkWindows rejects the windows that could not be right after a restart. The nodes are sorted.
func (c *checker) checkWindows(nodes []Node) {
	unfit := map[string]string{} // a channel, and a stage upstream whose messages no window can take
	for _, n := range nodes {
		from := ""
		for _, ch := range n.In {
			if s, ok := unfit[ch.Name]; ok {
				from = s
			}
		}
		if n.Kind == KindWindow {
			if from != "" {
				c.add("window %q needs a source that stores its watermark with the commit, as Kafka's does, but gets the messages of %q: write them to a topic, and read that", n.Name, from)
			}
			if n.Key != nil && !n.perPartition {
				c.add("window %q has a Key that could span partitions, and so give partial totals: write to a topic with that key and read it, or set Windows.PerPartition", n.Name)
			}
			if n.Concurrency > 1 || n.Policy.Timeout > 0 {
				c.add("window %q cannot have Concurrency or a Timeout: give those to a stage before it", n.Name)
			}
			unfit[n.Out[0].Name], unfit[n.Out[1].Name] = n.Name, n.Name // a replay repeats neither results nor late messages
		}
		if len(n.In) == 0 && !n.Info().Checkpoints || n.Kind == KindPair {
			from = n.Name
		}
		for _, ch := range n.Outputs() {
			if from != "" {
				unfit[ch.Name] = from
			}
		}
	}
}
