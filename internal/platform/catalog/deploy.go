package catalog

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
)

const (
	// patience is how long a request waits for the runners. It is longer than a dead one counts as live.
	patience = runnerExpiry + 2*time.Second
	// awaitInterval is how often it looks meanwhile.
	awaitInterval = 25 * time.Millisecond
)

// Deployment is what every runner is to make of a pipeline.
type Deployment struct {
	Version
	// Group is the consumer group of all the pipeline's versions.
	Group string
	// Generation grows with each deploy, failed deploy, pause and resume.
	Generation int64
	// Stopped is set if the version is paused, or is being deployed so.
	Stopped bool
}

// Sources returns the topics that the version reads.
func (v Version) Sources() []string { return []string{v.SourceTopic, envelope.ReplayTopic(v.Name)} }

// Topics returns those that it reads or writes.
func (v Version) Topics() []string {
	return append(v.Sources(), v.DestinationTopic, v.ErrorHandling.DeadLetterTopic)
}

// EnsureTopics creates those that are missing. Dead letters and replays get room for the source's largest records.
func (v Version) EnsureTopics(ctx context.Context, cluster *broker.Cluster) error {
	if err := cluster.EnsureRoomy(ctx, v.ErrorHandling.DeadLetterTopic, envelope.ReplayTopic(v.Name)); err != nil {
		return err
	}
	return cluster.Ensure(ctx, v.Topics()...)
}

const groupPrefix = "braid.pipeline."

func (e *entry) group() string { return groupPrefix + e.name + "." + e.incarnation }

func (e *entry) deployment() (Deployment, bool) {
	v := e.deployed()
	if v == nil {
		return Deployment{}, false
	}
	return Deployment{*v, e.group(), e.generation, v.State == Paused || v.State == Deploying && !*v.Enabled}, true
}

// Deployments returns what the runners are to run, by the pipelines' names.
func (c *Catalog) Deployments(ctx context.Context) (map[string]Deployment, error) {
	entries, err := c.load(ctx, inService)
	deployments := map[string]Deployment{}
	for _, e := range entries {
		deployments[e.name], _ = e.deployment()
	}
	return deployments, err
}

func (c *Catalog) deploy(ctx context.Context, name string, number int, seen ifMatch) (*Version, error) {
	// The cluster may be slow, so it is prepared before the catalog is locked.
	if err := c.prepareTopics(ctx, name, number, seen); err != nil {
		return nil, err
	}
	_, err := c.edit(ctx, name, func(ctx context.Context, e *entry) (*Version, error) {
		v, err := c.deployable(ctx, e, number, seen)
		if err != nil {
			return nil, err
		}
		e.wanted, v.Error, v.DeployedAt = number, "", now()
		e.generation++
		return v, nil
	})
	if err != nil {
		return nil, err
	}
	return c.awaitRunners(ctx, name, number)
}

func (c *Catalog) deployable(ctx context.Context, e *entry, number int, seen ifMatch) (*Version, error) {
	v, err := e.version(number)
	if err != nil {
		return nil, err
	}
	if err := seen.checkDeploy(v); err != nil {
		return nil, err
	}
	if len(v.FieldMappings) == 0 {
		return nil, web.Problem(http.StatusBadRequest, "fieldMappings", fmt.Sprintf("version %d has no fieldMappings, so it cannot be deployed", number))
	}
	return v, c.refuseLoop(ctx, v.Definition)
}

func (c *Catalog) prepareTopics(ctx context.Context, name string, number int, seen ifMatch) error {
	e, err := c.get(ctx, name)
	if err != nil {
		return err
	}
	v, err := c.deployable(ctx, e, number, seen)
	if err != nil {
		return err
	}
	if e.deployed() == nil { // What a deleted pipeline of this name replayed is not for this one.
		err = c.cluster.Empty(ctx, envelope.ReplayTopic(name))
	}
	if err == nil {
		err = v.EnsureTopics(ctx, c.cluster)
	}
	if err != nil && !ack.IsUnavailable(err) {
		return web.Problem(http.StatusConflict, "", "Kafka has refused: "+err.Error())
	}
	return err
}

func (c *Catalog) setPaused(ctx context.Context, name string, paused bool) (*Version, error) {
	v, err := c.edit(ctx, name, func(_ context.Context, e *entry) (*Version, error) {
		switch {
		case e.wanted != 0:
			return nil, web.Problem(http.StatusConflict, "name", fmt.Sprintf("version %d of pipeline %q is still being deployed", e.wanted, name))
		case e.active == 0:
			return nil, web.Problem(http.StatusConflict, "name", fmt.Sprintf("pipeline %q has no deployed version", name))
		case e.paused != paused:
			e.paused = paused
			e.generation++
		}
		return e.deployed(), nil
	})
	if err != nil {
		return nil, err
	}
	return c.awaitRunners(ctx, name, v.Version)
}

// awaitRunners gives the live runners time to do what a pipeline now asks, and returns a version as it is then.
func (c *Catalog) awaitRunners(ctx context.Context, name string, number int) (*Version, error) {
	c.await(ctx, func(ctx context.Context) (bool, error) {
		entries, err := c.load(ctx, inService+" AND "+named, name)
		if err != nil || len(entries) == 0 {
			return true, err
		}
		beats, err := c.liveRunners(ctx)
		done, failure := entries[0].progress(beats)
		return len(beats) == 0 || entries[0].wanted == 0 && (done || failure != ""), err
	})
	return c.getVersion(ctx, name, number)
}

// await returns when done says so or patience has run out. The change that it waits for has been
// made whether or not done can find out, so an error only ends the wait.
func (c *Catalog) await(ctx context.Context, done func(context.Context) (bool, error)) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		stirred := c.stirred.C()
		if ok, err := done(ctx); ok || err != nil {
			return
		}
		select {
		case <-stirred:
		case <-time.After(c.poll):
		case <-ctx.Done():
			return
		}
	}
}

// progress says whether there are runners and all have done what the pipeline asks, or why one could not.
func (e *entry) progress(beats []heartbeat) (done bool, failure string) {
	done = len(beats) > 0
	for _, b := range beats {
		r := b.reports[e.name]
		current := r.Group == e.group() && r.Generation == e.generation
		if current && r.Failure != "" {
			return false, r.Failure
		}
		done = done && current
	}
	return done, ""
}

// settle ends the deploys that the runners have finished or failed.
func (c *Catalog) settle(ctx context.Context) error {
	// It is rare that there is any, so look before taking the lock.
	if decided, _, err := c.decided(ctx); err != nil || len(decided) == 0 {
		return err
	}
	return c.change(ctx, func(ctx context.Context) error {
		decided, beats, err := c.decided(ctx)
		if err != nil {
			return err
		}
		for _, e := range decided {
			v := e.deployed()
			if _, v.Error = e.progress(beats); v.Error == "" {
				e.active, e.paused = v.Version, !*v.Enabled
			} else {
				e.generation++ // The runners go back to the active version.
			}
			e.wanted = 0
			if err := c.save(ctx, e, v); err != nil {
				return err
			}
		}
		return nil
	})
}

// decided returns the pipelines whose deploys can be ended, and the heartbeats that say so.
func (c *Catalog) decided(ctx context.Context) ([]*entry, []heartbeat, error) {
	entries, err := c.load(ctx, underway)
	if err != nil || len(entries) == 0 {
		return nil, nil, err
	}
	beats, err := c.liveRunners(ctx)
	return slices.DeleteFunc(entries, func(e *entry) bool {
		done, failure := e.progress(beats)
		return !done && failure == ""
	}), beats, err
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(v T) bool { return !holds(v) })
}
