package watch

import (
	"net/url"
	"strconv"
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

	Purpose Purpose
	// Rules, the pause and OldestSentAt are as the last inspection of this queue found them.
	Rules broker.QueueRules
	pause pause
	// OldestSentAt is when the message at the head was sent. It is zero if that is not known.
	OldestSentAt time.Time
	// headUnseenFor is how long before Time that message was last known to be at the head.
	headUnseenFor time.Duration

	// past marks a row of history.
	past bool
	// since is the reading that the next rates are measured from.
	since totals
}

type pause int8

const (
	pauseUnknown pause = iota
	notPaused
	isPaused
)

func pauseOf(paused bool) pause {
	if paused {
		return isPaused
	}
	return notPaused
}

// ID is the same for every sample of a queue, but each row of history has its own.
func (s *Sample) ID() string {
	id := "stats/" + url.PathEscape(s.Broker) + "/" + url.PathEscape(s.Name)
	if s.past {
		id += "/" + strconv.FormatInt(s.Time.UnixMilli(), 10)
	}
	return id
}

// Paused reports whether the queue, or its address, holds back deliveries.
func (s *Sample) Paused() (paused, known bool) { return s.pause == isPaused, s.pause != pauseUnknown }

// OldestAge is how old the message at the head was when it was last known to be there.
func (s *Sample) OldestAge() (age time.Duration, known bool) {
	if s.OldestSentAt.IsZero() {
		return 0, false
	}
	// The sender's clock may be ahead.
	return max(0, s.Time.Truncate(time.Millisecond).Sub(s.OldestSentAt)-s.headUnseenFor), true
}

// OldestAgeSeconds is OldestAge for the schema and the metrics.
func (s *Sample) OldestAgeSeconds() (seconds float64, known bool) {
	age, known := s.OldestAge()
	return float64(age.Milliseconds()) / 1000, known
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
	if last != nil && last.Incarnation == s.Incarnation {
		s.Rules, s.pause = last.Rules, last.pause
	}
	if last == nil || last.Stale || s.wasReset(last) {
		return
	}
	s.followHead(last)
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

// followHead lets the head grow older only while nothing has left it.
func (s *Sample) followHead(last *Sample) {
	if s.Waiting() == 0 || last.OldestSentAt.IsZero() {
		return
	}
	s.OldestSentAt = last.OldestSentAt
	stayed := s.Gone() == last.Gone() && s.InFlight == last.InFlight && s.Waiting() >= last.Waiting()
	if !stayed || last.headUnseenFor > 0 {
		s.headUnseenFor = last.headUnseenFor + time.Duration(s.Time.UnixMilli()-last.Time.UnixMilli())*time.Millisecond
	}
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
