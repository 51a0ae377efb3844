package server

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/memory"
	"fletch/ops"
	"fletch/policy"
)

// recheckInterval is how often members' rights are checked besides before each state, which may never come.
const recheckInterval = 500 * time.Millisecond

// feeds runs each subscription once for all who ask the same with the same rights.
type feeds struct {
	engine  *engine
	budget  *memory.Budget
	running sync.WaitGroup

	// mu guards every feed, and which one each subscriber is in. Nothing that
	// holds it waits for a client.
	mu   sync.Mutex
	open map[feedKey]*feed
}

type feedKey struct {
	request [sha256.Size]byte
	// A state that is kept for latecomers was masked by the rules of its time.
	rights, rules policy.Fingerprint
}

// feed is one execution. It lasts until it ends by itself or its last member leaves.
type feed struct {
	key       feedKey
	stop      context.CancelFunc
	operation *graphql.OperationContext
	// members is a slice, since going over a map costs a tenth of an update.
	members []*subscriber
	// checked is when the members were last found to have the feed's rights.
	checked policy.Stamp
	// current is what a latecomer is sent first: the newest state of each topic.
	current []*state
	// ended has the last states of the latest topics to end, for those who followed them in another feed.
	ended []*state
}

// add has the subscriber offered states until they are removed or given an ending.
func (all *feeds) add(s *subscriber) {
	s.request = sha256.Sum256(encodeJSON([]any{s.operation.RawQuery, s.operation.OperationName, s.operation.Variables}))
	all.mu.Lock()
	defer all.mu.Unlock()
	all.join(s)
}

func (all *feeds) remove(s *subscriber) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.leave(s)
	s.discard()
}

// recheck ends a subscriber whose sign-in has ended, of which the policy's stamp knows nothing.
func (all *feeds) recheck(s *subscriber) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.feed != nil {
		all.leave(s)
		all.join(s)
	}
}

// closeAll is for when no subscriber is connected any more.
func (all *feeds) closeAll() {
	all.mu.Lock()
	for _, f := range all.open {
		all.close(f)
	}
	all.mu.Unlock()
	all.running.Wait()
}

func (all *feeds) count() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.open)
}

// join puts the subscriber in the feed for their present rights.
func (all *feeds) join(s *subscriber) {
	rights, err := all.engine.ops.Rights(s.caller)
	if err != nil {
		s.end(ending{all.engine.errors(context.Background(), err)})
		return
	}
	key := feedKey{s.request, rights.Fingerprint(), all.engine.ops.RightsStamp().Rules()}
	if all.open[key] == nil {
		all.open[key] = all.start(key, rights.Holder(), s.operation)
	}
	s.feed, s.firstPoll = all.open[key], all.engine.ops.Polls()
	s.operation = s.feed.operation // the same, and so held only once
	s.place, s.feed.members = len(s.feed.members), append(s.feed.members, s)
	for _, last := range s.feed.ended {
		if s.following[last.Topic] {
			s.offer(last)
		}
	}
	for _, current := range s.feed.current {
		if s.lacks(current) {
			s.offer(current)
		}
	}
}

func (all *feeds) leave(s *subscriber) {
	f := s.feed
	if f == nil {
		return
	}
	last := len(f.members) - 1
	f.members[s.place] = f.members[last]
	f.members[s.place].place = s.place
	if s.feed, f.members = nil, slices.Delete(f.members, last, last+1); last == 0 {
		all.close(f)
	}
}

// close returns the members that the feed had.
func (all *feeds) close(f *feed) (members []*subscriber) {
	if f.stop(); all.open[f.key] == f {
		delete(all.open, f.key)
	}
	members, f.members = f.members, nil
	for _, s := range members {
		s.feed = nil
	}
	return members
}

// checkRights moves each member whose rights or masking rules have changed to the right feed, or ends them with their token.
func (all *feeds) checkRights(f *feed) {
	stamp := all.engine.ops.RightsStamp()
	if stamp == f.checked {
		return
	}
	f.checked = stamp
	for _, s := range slices.Clone(f.members) {
		if rights, err := all.engine.ops.Rights(s.caller); err != nil || rights.Fingerprint() != f.key.rights || stamp.Rules() != f.key.rules {
			all.leave(s)
			all.join(s)
		}
	}
}

// publish hands a state to the members who lack it, and may still see it.
func (all *feeds) publish(f *feed, st *state) {
	all.mu.Lock()
	defer all.mu.Unlock()
	f.current = withoutTopic(f.current, st.Topic)
	switch {
	case st.Withdrawn:
		for _, s := range f.members {
			delete(s.following, st.Topic)
		}
		return
	case st.Last:
		if len(f.ended) == ops.MostPast {
			f.ended = withoutTopic(f.ended, f.ended[0].Topic)
		}
		f.ended = append(f.ended, st.hold())
	default:
		f.current = append(f.current, st.hold())
	}
	all.checkRights(f)
	for _, s := range f.members {
		if s.lacks(st) {
			s.offer(st)
		}
	}
}

func (all *feeds) finish(f *feed, end ending) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.checkRights(f)
	for _, s := range all.close(f) {
		s.end(end)
	}
	releaseAll(f.current)
	releaseAll(f.ended)
}
