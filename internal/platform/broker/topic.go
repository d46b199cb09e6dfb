package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopic says why a user cannot have a topic of this name.
func CheckTopic(name string) error {
	switch {
	case !topicName.MatchString(name) || name == "." || name == "..":
		return fmt.Errorf("%.60q is not a topic name: use 1 to 249 letters, digits, '.', '_' and '-'", name)
	case strings.HasPrefix(name, envelope.ReplayTopic("")) || name == scratchTopic || strings.HasPrefix(name, "__"):
		return fmt.Errorf("topic %.60q is reserved for the platform or for Kafka: choose another name", name)
	}
	return nil
}

// TopicRequest asks that a topic exist.
type TopicRequest struct {
	Name       string `json:"name"`
	Partitions int32  `json:"partitions,omitempty" minimum:"1" maximum:"1000" doc:"By default the server's --partitions, or what an existing topic has"`
}

// Topic is the answer to a [TopicRequest].
type Topic struct {
	Name       string `json:"name"`
	Partitions int32  `json:"partitions"`
	Created    bool   `json:"created" doc:"False if it existed already"`
}

func (c *Cluster) createTopic(ctx context.Context, r TopicRequest) (Topic, error) {
	if err := CheckTopic(r.Name); err != nil {
		return Topic{}, web.Problem(http.StatusBadRequest, "name", err.Error())
	}
	topic, err := ask(ctx, fmt.Sprintf("create topic %q", r.Name), func(ctx context.Context) (Topic, error) {
		partitions := cmp.Or(r.Partitions, c.config.Partitions)
		err := c.create(ctx, r.Name, partitions, nil)
		if err == nil {
			c.awaitServed(ctx, r.Name)
		}
		if !errors.Is(err, kerr.TopicAlreadyExists) {
			return Topic{r.Name, partitions, true}, err
		}
		var topics kadm.TopicDetails
		if topics, err = c.admin.ListTopics(ctx, r.Name); err == nil {
			err = topics.Error()
		}
		return Topic{r.Name, int32(len(topics[r.Name].Partitions)), false}, err
	})
	switch {
	case err != nil && !ack.IsUnavailable(err):
		err = web.Problem(http.StatusConflict, "", "Kafka has refused: "+err.Error())
	case err == nil && r.Partitions != 0 && r.Partitions != topic.Partitions:
		err = web.Problem(http.StatusConflict, "partitions", fmt.Sprintf("topic %q exists already, and its number of partitions is %d, not %d", r.Name, topic.Partitions, r.Partitions))
	}
	return topic, err
}
