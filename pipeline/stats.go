package pipeline

// StageStats is the counters of one stage since the start. While the pipeline
// runs they are read one by one, so they need not add up exactly.
type StageStats struct {
	// Name is the stage's name.
	Name string `json:"name"`
	// Kind is the text of its [topology.Kind], such as "source" or "map".
	Kind string `json:"kind"`

	// Received counts the messages that the stage has begun.
	Received int64 `json:"received"`
	// Succeeded counts those that it has passed on or finished; for a sink, those confirmed.
	Succeeded int64 `json:"succeeded"`
	// Filtered counts those that a filter has dropped.
	Filtered int64 `json:"filtered"`
	// Retried counts the attempts that were repeated.
	Retried int64 `json:"retried"`
	// Skipped, DeadLettered, Redelivered and Failed count the messages on which the
	// stage gave up, by what its policy did with them.
	Skipped      int64 `json:"skipped"`
	DeadLettered int64 `json:"deadLettered"`
	Redelivered  int64 `json:"redelivered"`
	Failed       int64 `json:"failed"`
	// Abandoned counts the messages that it dropped because they could no longer be committed.
	Abandoned int64 `json:"abandoned"`

	// Queued is how many messages wait in its queue.
	Queued int `json:"queued"`
	// Pending is how many staged acknowledgements and writes are not yet complete.
	Pending int `json:"pending"`

	// InFlight is how much of a source's or an inlet's limit is taken, in messages.
	InFlight int `json:"inFlight"`
	// Committed counts the records that a source has been told it may commit.
	Committed int64 `json:"committed"`
	// Lag is how many records of a source's partitions are not yet finished, if the broker tells.
	Lag int64 `json:"lag"`
}

// Stats is the counters of all stages, producers before their consumers.
type Stats []StageStats

// Stage returns the counters of the stage with that name, which are zero if there is none.
func (s Stats) Stage(name string) StageStats {
	for _, stage := range s {
		if stage.Name == name {
			return stage
		}
	}
	return StageStats{}
}

// Stats returns the counters. They are always on, and remain after the pipeline has ended.
func (p *Pipeline) Stats() Stats {
	var all Stats
	for _, s := range p.run.Stats() {
		all = append(all, StageStats(s))
	}
	return all
}
