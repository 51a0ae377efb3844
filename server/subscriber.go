package server

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/policy"
	"fletch/resolvers"
)

// subscriber is one subscription of one client. It holds the newest state of
// each topic until its transport takes it, so a slow reader holds up no feed.
type subscriber struct {
	caller    policy.Caller
	operation *graphql.OperationContext
	// wake must not wait. After it, the transport calls drain, or sendNext until
	// nothing is left, and until then wake is not called again.
	wake func()

	// These six are guarded by the mutex of feeds.
	request [sha256.Size]byte
	feed    *feed
	// place is their index among its members.
	place int
	// firstPoll keeps a state that was read before they joined from being their first.
	firstPoll int64
	// offered is the note of the last state that they were offered.
	offered resolvers.Note
	// following has the topics that they have heard of, and not yet the last of.
	following map[string]bool

	mu      sync.Mutex
	awake   bool
	waiting []*state
	ending  *ending
}

// ending has no errors where a subscription has simply completed.
type ending struct{ errors gqlerror.List }

// lacks reports whether the state would be news.
func (s *subscriber) lacks(st *state) bool {
	if st.Poll != 0 && st.Poll < s.firstPoll || st.Past && !s.following[st.Topic] {
		return false
	}
	return s.offered.Gist == nil || s.offered.Topic != st.Topic || !bytes.Equal(s.offered.Gist, st.Gist)
}

func (s *subscriber) offer(st *state) {
	s.offered = st.Note
	switch {
	case st.Last:
		delete(s.following, st.Topic)
	case st.Topic != "" && s.following == nil:
		s.following = map[string]bool{st.Topic: true}
	case st.Topic != "":
		s.following[st.Topic] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(withoutTopic(s.waiting, st.Topic), st.hold())
	s.rouse()
}

func (s *subscriber) end(e ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ending = &e
	s.rouse()
}

func (s *subscriber) rouse() {
	if !s.awake {
		s.awake = true
		s.wake()
	}
}

// discard lets go of the states that will now never be sent.
func (s *subscriber) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	releaseAll(s.waiting)
	s.waiting = nil
}

// drain sends each payload that waits, and then returns the ending if there is one.
func (s *subscriber) drain(send func(payload []byte)) *ending {
	for {
		if sent, end := s.sendNext(send); !sent {
			return end
		}
	}
}

// sendNext sends one payload. If none waits, it returns the ending if there is one.
func (s *subscriber) sendNext(send func(payload []byte)) (sent bool, _ *ending) {
	st, end := s.take()
	if st == nil {
		return false, end
	}
	defer st.release()
	send(st.payload)
	return true, nil
}

func (s *subscriber) take() (*state, *ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.awake = false
		return nil, s.ending
	}
	st := s.waiting[0]
	s.waiting = slices.Delete(s.waiting, 0, 1)
	return st, nil
}
