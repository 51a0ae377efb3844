package finding

import (
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/watch"
)

// burst is the rises of a counter with less than findings.quietAfter between them. The zero burst is none.
type burst struct {
	since, lastAt time.Time
	count         int64
}

func (b *burst) follow(rise int64, now time.Time, quietAfter time.Duration) {
	if now.Sub(b.lastAt) >= quietAfter {
		*b = burst{}
	}
	if rise <= 0 {
		return
	}
	if b.count == 0 {
		b.since = now
	}
	b.lastAt, b.count = now, b.count+rise
}

// climb is a stretch in which a backlog keeps passing its highest, and never loses half of its gain.
type climb struct {
	since, peakAt time.Time
	from, peak    int64
}

func (c *climb) follow(backlog int64, now time.Time, growingFor time.Duration) {
	hasFallen := backlog-c.from <= (c.peak-c.from)/2
	hasLevelled := now.Sub(c.peakAt) > growingFor/2
	switch {
	case hasFallen || hasLevelled:
		*c = climb{since: now, peakAt: now, from: backlog, peak: backlog}
	case backlog > c.peak:
		c.peakAt, c.peak = now, backlog
	}
}

// trend is what the looks so far show of a queue, and one sample cannot.
type trend struct {
	incarnation int64
	counters    broker.Counters

	arrived, killed, expired burst
	climb                    climb
	hadConsumer              bool
	// unconsumedSince is when its present backlog was first seen with no consumer.
	unconsumedSince time.Time
	// isFed is set once a message has joined that backlog findings.raiseAfter or more later.
	isFed bool
}

// follow takes the next sample. Without isComparable the counters may have been reset, and their rise means nothing.
func (t *trend) follow(s *watch.Sample, isComparable bool, limits config.Findings) {
	if t.incarnation != s.Incarnation {
		*t = trend{incarnation: s.Incarnation}
	}
	before := t.counters
	if !isComparable {
		before = s.Counters
	}
	t.counters = s.Counters
	t.arrived.follow(s.Added-before.Added, s.Time, limits.QuietAfter)
	t.killed.follow(s.Killed-before.Killed, s.Time, limits.QuietAfter)
	t.expired.follow(s.Expired-before.Expired, s.Time, limits.QuietAfter)
	t.climb.follow(s.Depth-s.Scheduled, s.Time, limits.GrowingFor)
	t.hadConsumer = t.hadConsumer || s.Consumers > 0

	switch {
	case s.Consumers > 0 || s.Waiting() == 0:
		t.unconsumedSince, t.isFed = time.Time{}, false
	case t.unconsumedSince.IsZero():
		t.unconsumedSince = s.Time
	case t.arrived.lastAt.Sub(t.unconsumedSince) >= limits.RaiseAfter:
		t.isFed = true
	}
}
