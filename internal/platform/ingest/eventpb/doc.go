// Package eventpb is the messages of api/event_service.proto.
package eventpb

//go:generate go run generate.go
