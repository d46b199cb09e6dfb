package store

import (
	"context"
	"time"
)

// SubscriptionID says who follows which key.
type SubscriptionID struct{ Projection, Subscriber, Key string }

// Subscription is a subscriber's place among the events of one key.
type Subscription struct {
	SubscriptionID
	// Types are the names of the events that it takes, which contain no comma. None means all.
	Types []string
	// Version is that of the last event that it has dealt with.
	Version int64
	// Due is when to look for events above Version. It is zero while none is expected.
	Due time.Time
	// Attempts counts the tries at the next event, and Err is the last one's failure,
	// in at most 1,024 bytes.
	Attempts int
	Err      string
}

// Subscriptions is the places of projections' subscribers.
type Subscriptions interface {
	// LoadSubscription returns a subscription, if it exists. It takes no lock.
	LoadSubscription(ctx context.Context, id SubscriptionID) (s Subscription, found bool, err error)
	// LockSubscription also locks it until the transaction ends, whose later reads see what
	// was committed before the lock.
	LockSubscription(ctx context.Context, id SubscriptionID) (s Subscription, found bool, err error)
	// SaveSubscription adds a subscription, or replaces the one with its ID.
	SaveSubscription(ctx context.Context, s Subscription) error
	// Unsubscribe deletes a subscriber's subscriptions to the keys, or with no key, to all.
	Unsubscribe(ctx context.Context, projection, subscriber string, keys ...string) error
	// DueSubscriptions returns up to limit subscriptions of a projection whose Due is
	// neither zero nor after now, earliest first. Before that it sets Due to now for each
	// subscription, of any projection, whose Due is zero and whose key has had a new version
	// since it last did so. It must not miss one that a transaction is just setting to zero:
	// it waits for that transaction, or leaves the key for a later call. Its cost does not
	// grow with the number of idle subscriptions.
	DueSubscriptions(ctx context.Context, projection string, now time.Time, limit int) ([]Subscription, error)
}
