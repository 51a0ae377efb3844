package bulk

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
)

const (
	// lookAgain is how long an action waits before it looks at a full target again.
	lookAgain = 100 * time.Millisecond
	// verdictWait is how long the consumers get to take, or fail, one of the first batches.
	verdictWait = time.Second
	// stalledAfter is how long an action can send nothing before its end can no longer be told.
	stalledAfter = 5 * time.Second
)

// steering keeps an action to what the consumers take, and stops it when they fail. It holds for one start or resume.
type steering struct {
	Pace
	// full is set if MaxTargetDepth has cut the last batch, and awaiting if that has waited for a verdict on the one before.
	full, awaiting bool
	// arrivals counts those in the source, whose counter was last read as added.
	arrivals int64
	added    *int64
	// lastSent is when a batch last moved any.
	lastSent time.Time
	// The speed for the estimate is that of the batches since this moment, at which so many were done.
	since         time.Time
	done, batches int64
	// consumersSetSpeed is set from the first time that a target is full.
	consumersSetSpeed bool
}

func (s *steering) watchesTargets() bool {
	return s.MaxTargetDepth != nil || s.PauseAfterArrivals != nil
}

func (s *steering) waits() bool { return s.full || s.awaiting }

// checkArrivals takes a new reading of the source.
func (s *steering) checkArrivals(source broker.Queue) error {
	if s.added != nil {
		s.arrivals += max(0, source.Added-*s.added) // it falls when the broker restarts
	}
	s.added = &source.Added
	if s.PauseAfterArrivals == nil || s.arrivals < *s.PauseAfterArrivals {
		return nil
	}
	return report.Errorf(report.Conflict,
		"%s arrived in the queue while this ran, and `pauseAfterArrivals` is %d. If they are its own, failing again, mend the cause. Then resume it, which leaves them for another action.",
		report.Plural(s.arrivals, "message"), *s.PauseAfterArrivals)
}

// room is how many of the messages wanted a target may get now. It has got so many in this run, and so many more wait for it beyond this node.
func (s *steering) room(target broker.Queue, wanted, sent, beyond int64) int64 {
	if s.PauseAfterArrivals != nil && target.Consumers > 0 {
		// A failure takes a moment to come back, so the batches only double, and each waits a little for the one before.
		trusted := max(*s.PauseAfterArrivals, sent)
		if trusted < wanted && target.Depth > 0 && time.Since(s.lastSent) < verdictWait {
			s.awaiting = true
			return 0
		}
		wanted = min(wanted, trusted)
	}
	if s.MaxTargetDepth == nil {
		return wanted
	}
	free := max(0, *s.MaxTargetDepth-target.Depth-beyond)
	s.full = s.full || free < wanted
	return min(wanted, free)
}

// observe learns from a batch that has ended, after which so many are done.
func (s *steering) observe(moved, done int64) {
	if moved > 0 {
		s.lastSent = time.Now()
		s.batches++
	}
	if s.full && !s.consumersSetSpeed {
		// What it took to fill the target says nothing of the consumers.
		s.consumersSetSpeed, s.since, s.done, s.batches = true, time.Now(), done, 0
	}
}

// estimate is when the remaining messages will be done, or zero if that cannot be told.
func (s *steering) estimate(done, remaining int64) time.Time {
	if s.batches < 2 || s.full && time.Since(s.lastSent) > stalledAfter {
		return time.Time{}
	}
	perSecond := float64(done-s.done) / time.Since(s.since).Seconds()
	if s.RateLimit != nil {
		perSecond = min(perSecond, float64(*s.RateLimit))
	}
	seconds := float64(max(0, remaining)) / perSecond
	return time.Unix(time.Now().Unix()+int64(seconds)+1, 0)
}

// describe says on the action what it waits for, and when it will end.
func (s *steering) describe(a *Action) {
	a.EstimatedEnd = s.estimate(a.Done.Value, a.remaining()+a.Taken()-a.Done.Value)
	a.forget("WAITING_FOR_TARGET")
	if s.full {
		a.Notify(report.Infof("WAITING_FOR_TARGET",
			"It is waiting for consumers: the target is at the `maxTargetDepth` of %d, and gets more only as they take some.", *s.MaxTargetDepth))
	}
}

// room is how many of the messages wanted may go to a target now. With none named they may go to any.
func (r *pacedRun) room(target broker.QueueRef, wanted int64, beyond map[broker.QueueRef]int64) int64 {
	for ref, q := range r.movement.targets {
		if ref == target || target.Name == "" {
			wanted = r.steering.room(q, wanted, r.arrived[target.Name], beyond[ref])
		}
	}
	return wanted
}

// mostRoom bounds the batch that is worth planning.
func (r *pacedRun) mostRoom(wanted int64) int64 {
	r.steering.full, r.steering.awaiting = false, false
	if len(r.movement.targets) == 0 {
		return wanted
	}
	var total int64
	for ref := range r.movement.targets {
		total += r.room(ref, wanted, nil)
	}
	if total >= wanted {
		r.steering.full, r.steering.awaiting = false, false
	}
	return min(wanted, total)
}

// fit cuts the moves of a batch to the room in their targets.
func (r *pacedRun) fit(moves []batchMove, beyond map[broker.QueueRef]int64) []batchMove {
	for i, move := range moves {
		if !move.scheduled {
			moves[i].count = r.room(move.target, move.count, beyond)
		}
	}
	return slices.DeleteFunc(moves, func(move batchMove) bool { return move.count == 0 })
}

// awaitConsumers follows a batch that has been cut for lack of room.
func (r *pacedRun) awaitConsumers(ctx context.Context) error {
	s := &r.steering
	if !s.waits() {
		return nil
	}
	s.observe(0, r.done())
	isShown := s.full == r.action.hasNotice("WAITING_FOR_TARGET") && s.estimate(r.done(), r.remaining()).IsZero() == r.action.EstimatedEnd.IsZero()
	if r.ended != nil || !isShown {
		if err := r.change(ctx, func(*Action) {}); err != nil {
			return err
		}
	}
	wait := lookAgain / 10
	if s.full {
		wait = max(lookAgain, 2*r.pacer.rescan)
	}
	if !sleep(ctx, wait) {
		return errStopped
	}
	return nil
}
