package server

import "sync"

// writers runs the writes to many sockets on few goroutines, since waking one
// for each socket costs about as much as its write. Before a writer starts a job
// it sees that another is ready for the rest, so a socket that blocks delays
// nobody. The zero writers is ready, and has no goroutine while it has no job.
type writers struct {
	mu   sync.Mutex
	jobs []func()
	// spare is set while a goroutine has been started and has not yet taken a job.
	spare bool
}

func (w *writers) add(job func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = append(w.jobs, job)
	w.keepSpare()
}

func (w *writers) keepSpare() {
	if !w.spare && len(w.jobs) > 0 {
		w.spare = true
		go w.work()
	}
}

func (w *writers) work() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.spare = false; len(w.jobs) > 0; {
		job := w.jobs[0]
		w.jobs[0], w.jobs = nil, w.jobs[1:]
		w.keepSpare()
		w.mu.Unlock()
		job()
		w.mu.Lock()
	}
}
