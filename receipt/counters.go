package receipt

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
)

// place is a queue on a broker.
type place struct {
	broker string
	ref    broker.QueueRef
}

// counters is one reading of every queue of a receipt. It lacks those that are not there.
type counters struct {
	at     time.Time
	queues map[place]broker.QueueConfig
}

// places lists the receipt's queues by broker, each once.
func (r *Receipt) places() map[string][]broker.QueueRef {
	refs := map[string][]broker.QueueRef{}
	for _, way := range r.ways {
		for _, q := range way {
			if !slices.Contains(refs[q.Broker], q.Ref) {
				refs[q.Broker] = append(refs[q.Broker], q.Ref)
			}
		}
	}
	return refs
}

// readBefore reads each queue twice. The counters are not read at one instant, so a
// message that a consumer is just taking can be in two of them, and would be missed later.
// The first totals with the lesser depth never count one twice.
func (r *Receipt) readBefore(ctx context.Context) (counters, error) {
	before := counters{at: time.Now(), queues: map[place]broker.QueueConfig{}}
	for name, refs := range r.places() {
		reading, err := r.read(ctx, name, slices.Concat(refs, refs))
		if err != nil {
			return before, err
		}
		for i, ref := range refs {
			if first, second := reading.Queues[i], reading.Queues[len(refs)+i]; first != nil && second != nil {
				first.Depth = min(first.Depth, second.Depth)
				before.queues[place{name, ref}] = *first
			}
		}
	}
	return before, nil
}

// readAfter fails if the counters can no longer be compared with those before.
func (r *Receipt) readAfter(ctx context.Context) (map[place]broker.QueueConfig, error) {
	queues := map[place]broker.QueueConfig{}
	for name, refs := range r.places() {
		reading, err := r.read(ctx, name, refs)
		if err != nil {
			return nil, err
		}
		if reading.RestartedSince(r.before.at) {
			return nil, report.Errorf(report.NoAnswer, "A broker has restarted meanwhile, which resets them.")
		}
		for i, ref := range refs {
			now, at := reading.Queues[i], place{name, ref}
			if before, existed := r.before.queues[at]; existed && !continues(before, now) {
				return nil, report.Errorf(report.NoAnswer, "A queue on the way has been deleted meanwhile, or its counters reset.")
			}
			if now != nil {
				queues[at] = *now
			}
		}
	}
	return queues, nil
}

func continues(before broker.QueueConfig, now *broker.QueueConfig) bool {
	return now != nil && now.Incarnation == before.Incarnation && now.Added >= before.Added && now.Gone() >= before.Gone()
}

// kept is how many messages have arrived in a queue between two readings, less any that they pushed out.
func kept(before, now broker.QueueConfig) int64 {
	if now.Replaces() {
		return max(0, now.Held()-before.Held())
	}
	return arrived(before, now)
}

func arrived(before, now broker.QueueConfig) int64 {
	// Added cannot miss one that is on its way to a consumer, but may still owe earlier ones.
	added := now.Added - max(before.Added, before.Held())
	return max(0, now.Held()-before.Held(), added)
}

// tally is the state of a receipt at one reading.
type tally struct {
	// short is how many messages have not been seen yet, and inLinks how many wait in links.
	short, inLinks int64
	// mayPushOut is set if a queue can still drop a message for those that have
	// arrived, and unsettled while such a queue has not yet taken them all in.
	mayPushOut, unsettled bool
	// blind is set if a link on the way has no counters, as on an old broker.
	blind bool
}

func (r *Receipt) tally(ctx context.Context, sent map[string]int64) (tally, error) {
	queues, err := r.readAfter(ctx)
	if err != nil {
		return tally{}, err
	}
	var t tally
	for at, now := range queues {
		before := r.before.queues[at]
		if now.Replaces() {
			t.mayPushOut = true
			t.unsettled = t.unsettled || now.Added-before.Added < kept(before, now)
		}
	}
	links := map[place]int64{}
	for name, way := range r.ways {
		seen := map[Queue]int64{}
		for _, q := range way {
			at := place{q.Broker, q.Ref}
			now, shown := queues[at]
			t.blind = t.blind || !shown && q.Ref.IsLink()
			switch before := r.before.queues[at]; {
			case q.Link:
				links[at] = min(arrived(before, now), now.Depth)
			case q.MayReplace:
				seen[q] = arrived(before, now)
			default:
				seen[q] = kept(before, now)
			}
		}
		t.short += shortfall(sent[name], seen)
	}
	for _, waiting := range links {
		t.inLinks += waiting
	}
	return t, nil
}

// shortfall is how many of the messages sent are missing from all queues together, or from a group that gets them all.
func shortfall(sent int64, seen map[Queue]int64) int64 {
	var anywhere int64
	counted, inGroup := map[place]bool{}, map[string]int64{}
	for q, n := range seen {
		inGroup[q.Group] += n
		if at := (place{q.Broker, q.Ref}); !counted[at] {
			counted[at] = true
			anywhere += n
		}
	}
	least := anywhere
	for q := range seen {
		if q.GetsAll {
			least = min(least, inGroup[q.Group])
		}
	}
	return max(0, sent-least)
}
