package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

const (
	// fewLoaded is a number of matches in memory that is too small to be worth a batch.
	fewLoaded = 20
	// mostPins bounds the matches that are left for later.
	mostPins = 300
)

// pageGuard keeps a paging queue from duplicating messages.
//
// From 2.53 a move reads page files with a cursor of its own. If it empties the
// file in which the queue's cursor stands, the broker deletes the file and forgets
// what was taken from it, and the queue then delivers the rest of it again.
//
// So a batch takes only what the queue has already loaded. When its memory is
// full of messages that do not match, that gets nowhere, and the batch has to
// reach into the files. What the queue loaded last is then left in place, which
// keeps that file from emptying: a match that is left so is a pin.
type pageGuard struct {
	// loaded is how many matches are known to be in memory, by their target.
	loaded map[string]int64
	pins   []selector.Selector
}

// legsThatDuplicateNothing is legs under a pageGuard.
func (r *pacedRun) legsThatDuplicateNothing(ctx context.Context, remaining int64) ([]leg, error) {
	g := &r.pages
	if len(g.pins) >= mostPins || int64(len(g.pins)) >= remaining {
		g.pins = nil
	}
	mayPin := r.action.Plan.Rescans && remaining > int64(len(g.pins))+2*fewLoaded
	legs, err := r.legs(ctx, g.unpinned(r.match), min(r.pacer.size(), remaining-int64(len(g.pins))))
	if err == nil && len(legs) == 0 && len(g.pins) > 0 {
		g.pins, mayPin = nil, false
		legs, err = r.legs(ctx, r.match, min(r.pacer.size(), remaining))
	}
	if err != nil || len(legs) == 0 {
		return nil, err
	}
	loaded, err := r.load(ctx, legs)
	if err != nil {
		return nil, err
	}
	if loaded == 0 || loaded <= fewLoaded && mayPin {
		return r.pin(ctx, legs, remaining)
	}
	for i, l := range legs {
		legs[i].count = min(l.count, g.loaded[l.target.Name])
		g.loaded[l.target.Name] -= legs[i].count
	}
	return slices.DeleteFunc(legs, func(l leg) bool { return l.count == 0 }), nil
}

// load has the queue read ahead for each leg that needs more than is known to
// be in memory, and returns how many there are for all of them.
func (r *pacedRun) load(ctx context.Context, legs []leg) (total int64, err error) {
	g := &r.pages
	if g.loaded == nil {
		g.loaded = map[string]int64{}
	}
	for _, l := range legs {
		if g.loaded[l.target.Name] < max(l.count, fewLoaded+1) {
			// Like a batch, the call must not meet a scheduled message.
			if err := r.hooks.Recheck(ctx, r.action, nil, 0); err != nil {
				return 0, broker.NotSent(err)
			}
			if g.loaded[l.target.Name], err = r.conn.Writer.LoadAndCount(ctx, r.action.Source, l.match, l.priority); err != nil {
				return 0, broker.NotSent(err)
			}
		}
		total += g.loaded[l.target.Name]
	}
	return total, nil
}

// pin leaves the few matches that are in memory for later, and returns legs
// that reach past them into the page files.
func (r *pacedRun) pin(ctx context.Context, legs []leg, remaining int64) ([]leg, error) {
	g := &r.pages
	before := len(g.pins)
	for _, l := range legs {
		if n := g.loaded[l.target.Name]; n > 0 {
			inMemory, err := r.conn.Reader.Browse(ctx, r.action.Source, selector.And(broker.WithPriority(l.priority), l.match), 1, int(n))
			if err != nil {
				return nil, broker.NotSent(err)
			}
			for _, m := range inMemory {
				g.pins = append(g.pins, broker.Like(m))
			}
		}
	}
	if g.loaded = nil; len(g.pins) == before {
		return legs, nil
	}
	beyond, err := r.legs(ctx, g.unpinned(r.match), min(r.pacer.size(), remaining-int64(len(g.pins))))
	if err != nil || len(beyond) > 0 {
		return beyond, err
	}
	// Nothing is left but the pins, which a move finds in memory.
	size := min(int64(len(g.pins)), remaining)
	g.pins = nil
	return r.legs(ctx, r.match, size)
}

func (g *pageGuard) unpinned(match selector.Selector) selector.Selector {
	if len(g.pins) == 0 {
		return match
	}
	return selector.And(match, selector.Fails(selector.Or(g.pins...)))
}
