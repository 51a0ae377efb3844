package server

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/policy"
)

// subscriber is one subscription of one client. It holds the newest state of
// each topic until its transport takes it, so a slow reader holds up no feed.
type subscriber struct {
	caller    policy.Caller
	operation *graphql.OperationContext
	// wake must not wait. After it, the transport calls drain once, and until
	// that has returned wake is not called again.
	wake func()

	// These six are guarded by the mutex of feeds.
	request [sha256.Size]byte
	feed    *feed
	// place is their index among its members.
	place int
	// firstPoll keeps a state that was read before they joined from being their first.
	firstPoll int64
	offered   *state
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
	return s.offered == nil || s.offered.Topic != st.Topic || !bytes.Equal(s.offered.Gist, st.Gist)
}

func (s *subscriber) offer(st *state) {
	switch s.offered = st; {
	case st.Last:
		delete(s.following, st.Topic)
	case st.Topic != "" && s.following == nil:
		s.following = map[string]bool{st.Topic: true}
	case st.Topic != "":
		s.following[st.Topic] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(slices.DeleteFunc(s.waiting, func(old *state) bool { return old.Topic == st.Topic }), st)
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

// drain sends each payload that waits, and then returns the ending if there is one.
func (s *subscriber) drain(send func(payload []byte)) *ending {
	for {
		st, end := s.take()
		if st == nil {
			return end
		}
		send(st.payload)
	}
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
