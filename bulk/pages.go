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

// guardedMoves is moves under a pageGuard.
func (r *pacedRun) guardedMoves(ctx context.Context, remaining int64) ([]batchMove, error) {
	g := &r.pages
	next := func() ([]batchMove, error) {
		return r.moves(ctx, g.unpinned(r.match()), min(r.pacer.size(), remaining-int64(len(g.pins))))
	}
	if len(g.pins) >= mostPins || int64(len(g.pins)) >= remaining {
		g.pins = nil
	}
	mayPin := r.action.Plan.Rescans && remaining > int64(len(g.pins))+4*fewLoaded
	moves, err := next()
	if err == nil && len(moves) == 0 && len(g.pins) > 0 {
		g.pins, mayPin = nil, false
		moves, err = next()
	}
	if err != nil || len(moves) == 0 {
		return nil, err
	}

	loaded, err := r.load(ctx, moves)
	if err != nil || loaded == 0 {
		return moves, err // what the queue has just loaded is no match, and stays
	}
	if loaded <= fewLoaded && mayPin {
		earlier := g.pins
		if pinned, err := r.pin(ctx); err != nil {
			return nil, err
		} else if pinned {
			if beyond, err := next(); err != nil || len(beyond) > 0 {
				g.loaded = nil
				return beyond, err
			}
			g.pins = earlier
		}
	}
	for i, move := range moves {
		moves[i].count = min(move.count, g.loaded[move.target.Name])
		g.loaded[move.target.Name] -= moves[i].count
	}
	return slices.DeleteFunc(moves, func(move batchMove) bool { return move.count == 0 }), nil
}

// load has the queue read ahead for each move that needs more than is known to
// be in memory, and returns how many there are for all of them.
func (r *pacedRun) load(ctx context.Context, moves []batchMove) (total int64, err error) {
	g := &r.pages
	if g.loaded == nil {
		g.loaded = map[string]int64{}
	}
	for _, move := range moves {
		if g.loaded[move.target.Name] < max(move.count, fewLoaded+1) {
			if g.loaded[move.target.Name], err = r.loadAndCount(ctx, move.match, move.priority); err != nil {
				return 0, err
			}
		}
		total += g.loaded[move.target.Name]
	}
	return total, nil
}

// loadAndCount checks within its turn: like a batch, the call must not meet a scheduled message.
func (r *pacedRun) loadAndCount(ctx context.Context, match selector.Selector, priority int) (n int64, err error) {
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return 0, err
	}
	defer turn.Release()
	if _, err = r.hooks.Recheck(ctx, r.action, nil); err == nil && !r.lease.Holds(r.action.Runner) {
		err = errLeaseLost
	} else if err == nil {
		n, err = turn.Writer.LoadAndCount(ctx, r.action.Source, match, priority)
	}
	return n, broker.NotSent(err)
}

// pin leaves every match in memory for later, of any priority and origin. It
// pins none if they are many, or if it cannot without passing over others that
// a limit should take first.
func (r *pacedRun) pin(ctx context.Context) (pinned bool, err error) {
	match := r.pages.unpinned(r.match())
	var pins []selector.Selector
	for priority := range broker.Priorities {
		n, err := r.loadAndCount(ctx, match, priority)
		if err != nil || int64(len(pins))+n > 2*fewLoaded {
			return false, err
		}
		if n == 0 {
			continue
		}
		inMemory, err := r.conn.Reader.Browse(ctx, r.action.Source, selector.And(broker.WithPriority(priority), match), 1, int(n))
		if err != nil {
			return false, broker.NotSent(err)
		}
		for _, m := range inMemory {
			if m.UserID == "" && r.action.Limit != nil {
				return false, nil
			}
			pins = append(pins, broker.Like(m))
		}
	}
	r.pages.pins = slices.Concat(r.pages.pins, pins)
	return true, nil
}

func (g *pageGuard) unpinned(match selector.Selector) selector.Selector {
	if len(g.pins) == 0 {
		return match
	}
	return selector.And(match, selector.Fails(selector.Or(g.pins...)))
}
