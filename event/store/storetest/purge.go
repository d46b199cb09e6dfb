package storetest

import (
	"strconv"

	"github.com/braid-go/braid/event/store"
)

// purgeAll purges what is from before a time until there is no more.
func (s suite) purgeAll(before, limit int) {
	for calls := 0; try(s.Purge(s.ctx, at(before), limit)).in(s); calls++ {
		s.Less(calls, 100, "Purge always reports more")
	}
}

func (s suite) purgeEvents() {
	recent, undelivered := event("recent", ""), event("undelivered", "", "r")
	recent.Stored, undelivered.Stored = at(1), at(-1)
	s.add(recent, undelivered, event("unversioned", "k"), event("plain", ""))
	s.set("undelivered", store.Progress{State: store.Parked})
	s.NoError(s.Note(s.ctx, store.Step{EventID: "plain", At: at(0), What: "sent"}))
	for _, id := range []string{"v1", "v2", "v3"} {
		s.NoError(s.publish(id, "k"))
	}
	s.NoError(s.publish("unfollowed", "other"))
	behind, ahead := follower("behind", "k"), follower("ahead", "k")
	behind.Version, ahead.Version = 1, 3
	s.save(behind, ahead)
	all := []string{"recent", "undelivered", "unversioned", "plain", "v1", "v2", "v3", "unfollowed"}

	s.True(try(s.Purge(s.ctx, at(1), 2)).in(s))
	s.Len(s.existing(all...), len(all)-2)
	s.purgeAll(1, 2)
	s.ElementsMatch([]string{"recent", "undelivered", "v2", "v3"}, s.existing(all...))

	s.NoError(s.Finish(s.ctx, s.seq("undelivered")))
	s.NoError(s.Unsubscribe(s.ctx, "p", "behind"))
	s.purgeAll(1, 1)
	s.Equal([]string{"recent"}, s.existing(all...))
	s.add(event("plain", ""))
	s.Empty(s.entry("plain").History, "the history has gone with the event")
	s.EqualValues(4, try(s.LockKey(s.ctx, "k", 1, at(2))).in(s), "a version is never used again")
}

func (s suite) purgeMarksAndKeys() {
	for i := range 4 {
		try(s.Mark(s.ctx, "h", strconv.Itoa(i), at(i))).in(s)
	}
	s.True(try(s.Purge(s.ctx, at(3), 2)).in(s))
	s.purgeAll(3, 2)
	for i := range 4 {
		s.Equal(i < 3, try(s.Mark(s.ctx, "h", strconv.Itoa(i), at(9))).in(s))
	}

	// Only the report shows whether there were keys to delete.
	for _, key := range []string{"a", "b", "c"} {
		try(s.LockKey(s.ctx, key, 0, at(-9))).in(s)
	}
	s.True(try(s.Purge(s.ctx, at(0), 2)).in(s))
	s.purgeAll(0, 2)
}

func (s suite) purgeSparesMarks() {
	s.add(event("e", "", "r"))
	s.True(try(s.Mark(s.ctx, "h", "e", at(0))).in(s))
	try(s.Purge(s.ctx, at(1), 10)).in(s)
	s.False(try(s.Mark(s.ctx, "h", "e", at(0))).in(s), "its event has a delivery")
	s.NoError(s.Finish(s.ctx, s.seq("e")))
	try(s.Purge(s.ctx, at(1), 10)).in(s)
	s.True(try(s.Mark(s.ctx, "h", "e", at(0))).in(s))
}
