package server

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fletch/memory"
)

const (
	// pieceBytes is how much a client must take, or send, for that to count as progress.
	pieceBytes = 64 << 10
	// shortStall is how long it may make none while others lack the memory that it holds.
	// It is less than they wait.
	shortStall = memory.Patience / 2
)

// stall times a wait for a client. The zero stall is not waiting.
type stall struct{ since atomic.Int64 }

func (s *stall) begin() { s.since.Store(time.Now().UnixNano()) }

func (s *stall) end() { s.since.Store(0) }

func (s *stall) length() time.Duration {
	if since := s.since.Load(); since != 0 {
		return time.Since(time.Unix(0, since))
	}
	return 0
}

// write times each piece of the text.
func (s *stall) write(to io.Writer, text []byte) error {
	defer s.end()
	for piece := range slices.Chunk(text, pieceBytes) {
		s.begin()
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// timedReader fills what it is given, so that a trickle counts as one long stall.
type timedReader struct {
	stall
	from io.Reader
}

func (r *timedReader) Read(p []byte) (read int, err error) {
	r.begin()
	defer r.end()
	for read < len(p) && err == nil {
		var n int
		n, err = r.from.Read(p[read:])
		read += n
	}
	return read, err
}

// watch drops a client that stalls for subscriptions.dropAfter, or for shortStall
// while memory is short, unless spared says that it is owed the answer to a mutation.
// Once stop has returned, drop is not called.
func (s *Server) watch(client *stall, spared func() bool, drop func()) (stop func()) {
	interval := min(shortStall, s.timing.DropAfter) / 6
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		mu.Lock()
		defer mu.Unlock()
		switch stalled := client.length(); {
		case timer == nil:
		case stalled >= s.timing.DropAfter, stalled >= shortStall && s.budget.Short() && !spared():
			drop()
		default:
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

func never() bool { return false }

// watchedResponse is a response whose client is dropped if it stops reading.
type watchedResponse struct {
	http.ResponseWriter
	stall
	stopWatching func()
}

// watchResponse returns the writer to use in place of w, until its finish.
func (s *Server) watchResponse(w http.ResponseWriter, spared bool) *watchedResponse {
	watched := &watchedResponse{ResponseWriter: w}
	watched.stopWatching = s.watch(&watched.stall, func() bool { return spared }, func() {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
	})
	return watched
}

func (w *watchedResponse) Write(text []byte) (int, error) {
	if err := w.write(w.ResponseWriter, text); err != nil {
		return 0, err
	}
	return len(text), nil
}

// finish sends what net/http still holds. It fails if any write has.
func (w *watchedResponse) finish() error {
	defer w.stopWatching()
	w.begin()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// deliver writes pieces of a response.
func (s *Server) deliver(w http.ResponseWriter, spared bool, pieces ...[]byte) error {
	watched := s.watchResponse(w, spared)
	for _, piece := range pieces {
		_, _ = watched.Write(piece) // finish tells
	}
	return watched.finish()
}
