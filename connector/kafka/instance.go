package kafka

import (
	"context"
	"crypto/rand"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// withOwnGroup returns the source for one run with [SourceConfig.EveryInstance].
func (s *Source) withOwnGroup() *Source {
	own := &Source{config: s.config, pattern: s.pattern}
	own.config.Group += "-" + rand.Text()
	return own
}

// deleteGroup keeps a group that nobody will join again from showing a growing lag.
func (r *reader) deleteGroup(ctx context.Context) {
	req := kmsg.NewPtrDeleteGroupsRequest()
	req.Groups = []string{r.config.Group}
	_, _ = ask[*kmsg.DeleteGroupsResponse](ctx, r.cluster, req) // Otherwise the broker expires it.
}
