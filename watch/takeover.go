package watch

// TakeOver has a poller that has not yet run go on from the last one of its name. It gets
// the watched queues, and within one environment also the history, and the samples as stale ones.
func (p *Poller) TakeOver(last *Poller) {
	p.watched = last.watched
	from, to := &last.table, &p.table
	if from.environment != to.environment {
		return
	}
	from.mu.Lock()
	defer from.mu.Unlock()
	// What the last one still reads goes into a history that nobody sees.
	from.history, to.history = to.history, from.history
	for name, s := range from.samples {
		to.samples[name] = s.AsStale()
	}
}
