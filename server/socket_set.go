package server

import (
	"context"
	"sync"
)

// socketSet counts the open sockets, and ends them all when the server stops.
// The zero socketSet is ready.
type socketSet struct {
	mu      sync.Mutex
	count   int
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup
}

func (s *socketSet) start() {
	if s.life == nil {
		s.life, s.end = context.WithCancel(context.Background())
	}
}

// join returns a context that ends when the server stops, unless there is no room.
func (s *socketSet) join(limit int) (ctx context.Context, leave func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.start(); s.count >= limit || s.life.Err() != nil {
		return nil, nil, false
	}
	s.count++
	s.serving.Add(1)
	return s.life, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.count--
		s.serving.Done()
	}, true
}

func (s *socketSet) closeAll() {
	s.mu.Lock()
	s.start()
	s.end()
	s.mu.Unlock()
	s.serving.Wait()
}
