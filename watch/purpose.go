package watch

import (
	"maps"

	"fletch/broker"
)

// Purpose is what a queue is for.
type Purpose string

// The purposes of a queue.
const (
	Work       Purpose = "WORK"
	DeadLetter Purpose = "DEAD_LETTER"
	Expiry     Purpose = "EXPIRY"
	Link       Purpose = "LINK"
	Bin        Purpose = "BIN"
	Internal   Purpose = "INTERNAL"
)

// IsSink reports whether the queue holds what others have given up on.
func (p Purpose) IsSink() bool { return p == DeadLetter || p == Expiry }

// sinks has the dead-letter and expiry addresses of one broker.
type sinks map[string]sink

type sink struct {
	purpose Purpose
	// namedBy is one of the addresses whose settings make it so.
	namedBy string
}

// sinksOf takes an address that is both for a dead-letter address.
func sinksOf(settings map[string]*broker.Settings) sinks {
	all := sinks{}
	for address, s := range settings {
		all[broker.BareAddress(s.ExpiryAddress)] = sink{Expiry, address}
	}
	for address, s := range settings {
		all[broker.BareAddress(s.DeadLetterAddress)] = sink{DeadLetter, address}
	}
	delete(all, "")
	return all
}

func (all sinks) sameAs(other sinks) bool {
	return maps.EqualFunc(all, other, func(a, b sink) bool { return a.purpose == b.purpose })
}

func (all sinks) purposeOf(q *broker.Queue) Purpose {
	found, isSink := all[q.Address]
	switch {
	case q.IsLink():
		return Link
	case broker.IsBin(q.Name):
		return Bin
	case q.Internal:
		return Internal
	case isSink:
		return found.purpose
	}
	return Work
}
