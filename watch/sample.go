package watch

import (
	"time"

	"fletch/broker"
)

// Sample is one reading of one queue. It is shared, and never changed.
type Sample struct {
	Environment, Broker string
	broker.Queue
	// Time is when the broker was asked.
	Time time.Time
	// Stale is set while these are the last values of a broker that has gone silent.
	Stale bool
	// The rates are per second. They are nil on a first sample, after a silence
	// and across a reset of the counters.
	InRate, OutRate *float64

	// StillSince is when the queue was first seen to have consumers and work for
	// them, with nothing acknowledged since. It is zero if that is not so.
	StillSince time.Time

	// since is the reading that the next rates are measured from.
	since totals
}

type totals struct {
	at      time.Time
	in, out int64
}

// flow returns how many messages have arrived, and how many have left.
func flow(c broker.Counters) (in, out int64) { return c.Added, c.Acknowledged + c.Expired + c.Killed }

// follow works out the rates from the sample before. A reading that comes
// sooner than shortest keeps the old rates: it would give noise.
func (s *Sample) follow(last *Sample, shortest time.Duration) {
	in, out := flow(s.Counters)
	s.since = totals{s.Time, in, out}
	if s.Consumers > 0 && s.Depth > s.Scheduled {
		s.StillSince = s.Time
	}
	if last == nil || last.Stale || s.wasReset(last) {
		return
	}
	if !s.StillSince.IsZero() && !last.StillSince.IsZero() && s.Acknowledged == last.Acknowledged {
		s.StillSince = last.StillSince
	}
	span := s.Time.Sub(last.since.at)
	if span < shortest {
		s.since, s.InRate, s.OutRate = last.since, last.InRate, last.OutRate
		return
	}
	s.InRate = new(float64(s.since.in-last.since.in) / span.Seconds())
	s.OutRate = new(float64(s.since.out-last.since.out) / span.Seconds())
}

func (s *Sample) wasReset(last *Sample) bool {
	return s.Incarnation != last.Incarnation ||
		s.Added < last.Added || s.Acknowledged < last.Acknowledged || s.Expired < last.Expired || s.Killed < last.Killed
}

// AsStale returns the sample, marked as old.
func (s *Sample) AsStale() *Sample {
	if s.Stale {
		return s
	}
	stale := *s
	stale.Stale = true
	return &stale
}
