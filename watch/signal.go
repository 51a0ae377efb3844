package watch

import "sync"

// Signal wakes everyone who waits for a change. The zero Signal is ready.
type Signal struct {
	mu     sync.Mutex
	next   chan struct{}
	raised int64
}

// Count returns how many changes there have been.
func (s *Signal) Count() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raised
}

// Next returns a channel that is closed at the next change. Take it before you
// look, and no change is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Raise wakes everyone who waits.
func (s *Signal) Raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raised++
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
