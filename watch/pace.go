package watch

import "time"

// restPerSweep is how many times its own length a sweep is owed in rest, so
// that sweeps keep the broker busy at most a tenth of the time.
const restPerSweep = 9

// sweepPace stretches the inventory interval. One slow sweep may be a hiccup,
// and must not leave the samples old for minutes, so its rest is paid off over
// the sweeps that follow, each of which waits up to twice as long as usual.
type sweepPace struct {
	interval time.Duration
	// last is how long the sweep before took.
	last, owed time.Duration
}

func (p *sweepPace) restAfter(took time.Duration) time.Duration {
	usual := max(p.interval, restPerSweep*min(took, p.last))
	p.last = took
	p.owed += restPerSweep * took
	rest := max(p.interval-took, min(p.owed, 2*usual))
	p.owed = max(0, p.owed-rest)
	return rest
}
