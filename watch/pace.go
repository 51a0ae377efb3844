package watch

import "time"

// restPerSweep is how many times its own length a sweep is owed in rest, so
// that sweeps keep the broker busy at most a tenth of the time.
const restPerSweep = 9

// sweepPace stretches the inventory interval. One slow sweep may be a hiccup,
// and must not leave the samples old for minutes, so its rest is paid off over
// the sweeps that follow.
type sweepPace struct {
	interval time.Duration
	// last is how long the sweep before took.
	last, owed time.Duration
}

func (p *sweepPace) restAfter(took time.Duration) time.Duration {
	usual := max(p.interval, restPerSweep*min(took, p.last))
	// Only a hiccup gets credit: while rest is owed, each sweep pays its own at once.
	longest := 2 * usual
	if p.owed > 0 {
		longest = max(longest, restPerSweep*took+usual)
	}
	p.last = took
	p.owed += restPerSweep * took
	rest := max(p.interval-took, min(p.owed, longest))
	p.owed = max(0, p.owed-rest)
	return rest
}
