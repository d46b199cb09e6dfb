//go:build wireinject

package main

import (
	"github.com/google/wire"

	"github.com/braid-go/braid/di/kafkadi"
	"github.com/braid-go/braid/examples/business-app/corporate"
	"github.com/braid-go/braid/message"
)

// injectJob builds a message's Job from its envelope and the application's singletons.
func injectJob(task Task, e message.Envelope) (*Job, func(), error) {
	panic(wire.Build(newJob, corporate.Providers, kafkadi.Providers))
}
