package server

import (
	"context"

	"github.com/braid-go/braid/internal/platform/ingest"
)

// openRoles gives each role its operations and its service.
func (s *Server) openRoles(context.Context) error {
	c := s.config
	if c.has(Ingest) {
		service, err := ingest.New(s.cluster, c.Logger.With("role", Ingest))
		if err != nil {
			return err
		}
		service.Register(s.api)
		s.services[Ingest] = service
	}
	if c.has(Admin) {
		s.cluster.Register(s.api)
	}
	return nil
}
