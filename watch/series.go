package watch

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"fletch/broker"
)

// chunkBytes is the size at which a chunk is closed, and so about how much of a series is dropped at a time.
const chunkBytes = 480

// reading is what history keeps of a sample.
type reading struct {
	// at is in epoch milliseconds.
	at     int64
	counts counts
	// unrated is set where no rate can be measured from the reading before.
	unrated bool
}

// counts is a sample's numbers in a form to loop over. For the depth it has only
// what the other counters do not explain, which seldom changes.
type counts [12]int64

func countsOf(s *Sample) counts {
	in, out := flow(s.Counters)
	var oldestSentAt int64
	if !s.OldestSentAt.IsZero() {
		oldestSentAt = s.OldestSentAt.UnixMilli()
	}
	return counts{
		s.Added, s.Acknowledged, s.Expired, s.Killed, s.Bytes, s.InFlight, s.Depth - (in - out), s.Scheduled, int64(s.Consumers),
		int64(s.pause), oldestSentAt, s.headUnseenFor.Milliseconds(),
	}
}

// fill is the reverse of countsOf.
func (c *counts) fill(s *Sample) {
	s.Counters, s.pause = c.counters(), pause(c[9])
	if c[10] != 0 {
		s.OldestSentAt, s.headUnseenFor = time.UnixMilli(c[10]), time.Duration(c[11])*time.Millisecond
	}
}

func (c *counts) counters() broker.Counters {
	return broker.Counters{Added: c[0], Acknowledged: c[1], Expired: c[2], Killed: c[3], Bytes: c[4], InFlight: c[5], Depth: c.depth(), Scheduled: c[7], Consumers: int(c[8])}
}

func (c *counts) depth() int64 { return c[6] + c[0] - c[1] - c[2] - c[3] }

func second(at int64) int64 { return at / 1000 }

// chunk is a run of readings, each written as its difference from the one
// before: a varint of flags (unrated, then which counts changed), and varints
// for the time and those counts. The first differs from the zero reading.
type chunk struct {
	from int64
	data []byte
}

func (c *chunk) add(before, r reading) {
	if len(c.data) == 0 {
		c.from, before = r.at, reading{}
	}
	var flags uint64
	if r.unrated {
		flags = 1
	}
	for i := range r.counts {
		if r.counts[i] != before.counts[i] {
			flags |= 2 << i
		}
	}
	c.data = binary.AppendVarint(binary.AppendUvarint(c.data, flags), r.at-before.at)
	for i := range r.counts {
		if flags&(2<<i) != 0 {
			c.data = binary.AppendVarint(c.data, r.counts[i]-before.counts[i])
		}
	}
}

func (c chunk) readings(yield func(reading) bool) {
	difference := func() int64 {
		n, size := binary.Varint(c.data)
		c.data = c.data[size:]
		return n
	}
	for r := (reading{}); len(c.data) > 0; {
		flags, size := binary.Uvarint(c.data)
		c.data = c.data[size:]
		r.at, r.unrated = r.at+difference(), flags&1 != 0
		for i := range r.counts {
			if flags&(2<<i) != 0 {
				r.counts[i] += difference()
			}
		}
		if !yield(r) {
			return
		}
	}
}

// series is the past of one queue: the deepest reading of each second in which
// it was read, less those that repeat the one before. What has been written is
// never changed, so a copy of a series can be read while the original grows.
type series struct {
	// queue has no counters.
	queue broker.Queue
	// purpose is the latest, and stands for all the readings.
	purpose Purpose
	closed  []chunk
	open    chunk
	// written is the last reading in the chunks, and repeatedAt when it was last seen again, or 0.
	written    reading
	repeatedAt int64
	// newest is not written until its second is over.
	newest reading
}

func (s *series) add(r reading, horizon int64) {
	switch {
	case second(r.at) > second(s.newest.at):
		s.write(s.newest)
		s.newest = r
	case r.counts.depth() >= s.newest.counts.depth():
		// The clock may have been set back.
		s.newest = reading{max(r.at, s.newest.at), r.counts, r.unrated || s.newest.unrated}
	default:
		s.newest.unrated = r.unrated || s.newest.unrated
	}
	// The last reading before the horizon stays, since it may hold until after it.
	for len(s.closed) > 1 && s.closed[1].from <= horizon || len(s.closed) == 1 && s.open.from <= horizon {
		s.closed = slices.Clone(s.closed[1:])
	}
}

func (s *series) write(r reading) {
	if len(s.open.data) > 0 && r.counts == s.written.counts && !r.unrated {
		s.repeatedAt = r.at
		return
	}
	if len(s.open.data) >= chunkBytes {
		s.closed, s.open = append(s.closed, chunk{s.open.from, slices.Clone(s.open.data)}), chunk{}
	}
	// The rates of r are measured from the last repeat.
	for _, next := range []reading{s.lastRepeat(), r} {
		if next.at != 0 {
			s.open.add(s.written, next)
			s.written = next
		}
	}
	s.repeatedAt = 0
}

// lastRepeat has the time 0 if there is none.
func (s *series) lastRepeat() reading { return reading{at: s.repeatedAt, counts: s.written.counts} }

// kept yields the readings that were kept, oldest first.
func (s *series) kept(yield func(reading) bool) {
	for _, c := range append(slices.Clip(s.closed), s.open) {
		for r := range c.readings {
			if !yield(r) {
				return
			}
		}
	}
	if s.repeatedAt == 0 || yield(s.lastRepeat()) {
		yield(s.newest)
	}
}

// readings is kept with the repeats put back: each sweep between two kept
// readings found the queue as the first of them has it.
func (s *series) readings(sweeps []int64) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		var before reading
		for r := range s.kept {
			for ; len(sweeps) > 0 && second(sweeps[0]) < second(r.at); sweeps = sweeps[1:] {
				if before.at != 0 && second(sweeps[0]) > second(before.at) && !yield(reading{at: sweeps[0], counts: before.counts}) {
					return
				}
			}
			if before = r; !yield(r) {
				return
			}
		}
	}
}

// readingsOf yields the readings of one series after another, with none for the time between.
func readingsOf(lives []*series, sweeps []int64) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		for _, s := range lives {
			for r := range s.readings(sweeps) {
				if !yield(r) {
					return
				}
			}
		}
	}
}
