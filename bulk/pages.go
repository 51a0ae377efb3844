package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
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
	// inFiles is set if the last batch reached into the files, and allPinned while every match in memory is a pin.
	inFiles, allPinned bool
	// refilled is set from a count until the next move.
	refilled bool
	// priority is that of the last batch.
	priority int
}

// pagedQueue is what a pageGuard asks of the queue that it guards.
type pagedQueue struct {
	// moves plans a batch of at most size matches, without regard to where they lie.
	moves func(ctx context.Context, match selector.Selector, size int64) ([]batchMove, error)
	// load has the queue read ahead, and counts the matches of one priority that are then in memory.
	load func(ctx context.Context, match selector.Selector, priority int) (int64, error)
	// first reads the first n matches.
	first func(ctx context.Context, match selector.Selector, n int64) ([]broker.Message, error)
	// rescans is set if there are messages that do not match, and limited if only the first so many are to be taken.
	rescans, limited bool
}

func (r *pacedRun) pagedQueue() pagedQueue {
	return pagedQueue{moves: r.moves, load: r.loadAndCount, first: r.browse, rescans: r.action.Plan.Rescans, limited: r.action.Limit != nil}
}

func (r *pacedRun) loadAndCount(ctx context.Context, match selector.Selector, priority int) (int64, error) {
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return 0, err
	}
	defer turn.Release()
	return r.countLoaded(ctx, turn, r.retryable(match), priority)
}

// countLoaded is how many matches of one priority the queue has in memory. Like a batch, the call must meet
// no delivery and no scheduled message. Reading ahead starts the delay that an AMQP sender has asked for, so that ends first.
func (r *pacedRun) countLoaded(ctx context.Context, turn *broker.Turn, match selector.Selector, priority int) (int64, error) {
	await := turn.Writer.Refill
	if r.pages.refilled {
		await = turn.Writer.FinishReadAhead
	}
	source, err := await(ctx, r.action.From())
	r.pages.refilled = err == nil && source.Consumers == 0
	if err == nil && source.Consumers > 0 {
		_, err = r.hooks.Recheck(ctx, r.action, nil)
	}
	if err != nil {
		return 0, broker.NotSent(err)
	}
	if err := r.listScheduled(ctx, turn.Reader, source); err != nil || r.scheduled.Nameless {
		return 0, err
	}
	if !r.lease.Holds(r.action.Runner) {
		return 0, errLeaseLost
	}
	n, err := turn.Writer.LoadAndCount(ctx, r.action.From(), r.unscheduled(match), priority)
	return n, broker.NotSent(err)
}

// reload has the queue read on for the rest of a batch, within its turn. It reports whether there is more to take.
func (r *pacedRun) reload(ctx context.Context, turn *broker.Turn, moves []batchMove) (bool, error) {
	m, err := r.readMovement(ctx)
	if err != nil || m.delivering() || m.taken > r.movement.taken {
		return false, err
	}
	q := pagedQueue{load: func(ctx context.Context, match selector.Selector, priority int) (int64, error) {
		return r.countLoaded(ctx, turn, r.retryable(match), priority)
	}}
	loaded, err := r.pages.load(ctx, q, moves)
	return loaded > 0, err
}

// limit plans a batch that duplicates nothing, of at most size of the remaining matches.
func (g *pageGuard) limit(ctx context.Context, q pagedQueue, match selector.Selector, size, remaining int64) ([]batchMove, error) {
	next := func() ([]batchMove, error) {
		return q.moves(ctx, g.unpinned(match), min(size, remaining-int64(len(g.pins))))
	}
	if len(g.pins) >= mostPins || int64(len(g.pins)) >= remaining {
		g.pins = nil
	}
	mayPin := q.rescans && remaining > int64(len(g.pins))+4*fewLoaded
	if g.inFiles && mayPin {
		// To find the first match would pass over all that the move then passes over again.
		var err error
		if g.allPinned, err = g.pin(ctx, q, g.unpinned(match), g.priority); err != nil {
			return nil, err
		}
		if g.allPinned {
			if moves, err := next(); err != nil || len(moves) > 0 {
				return moves, err
			}
		}
	}
	g.inFiles, g.allPinned = false, false
	moves, err := next()
	if err == nil && len(moves) == 0 && len(g.pins) > 0 {
		g.pins, mayPin = nil, false
		moves, err = next()
	}
	if err != nil || len(moves) == 0 {
		return nil, err
	}
	g.priority = moves[0].priority
	loaded, err := g.load(ctx, q, moves)
	if err == nil && loaded == 0 {
		loaded, err = g.load(ctx, q, moves) // a count leaves out the last message that it loads
	}
	if err != nil || loaded == 0 {
		g.inFiles = true
		return moves, err // what the queue has just loaded is no match, and stays
	}
	if loaded <= fewLoaded && mayPin {
		earlier := g.pins
		pinned, err := g.pin(ctx, q, g.unpinned(match), moves[0].priority)
		if err != nil {
			return nil, err
		}
		if pinned {
			if beyond, err := next(); err != nil || len(beyond) > 0 {
				g.loaded, g.inFiles = nil, true
				return beyond, err
			}
			g.pins = earlier
		}
	}
	for i := range moves {
		moves[i].fromMemory = true
	}
	return moves, nil
}

// take is how many of a move's next messages one call may take.
func (g *pageGuard) take(move batchMove) int64 {
	if !move.fromMemory {
		return move.count
	}
	n := min(move.count, g.loaded[move.target.Name])
	if n > 0 {
		g.loaded[move.target.Name] -= n
	}
	return n
}

// load has the queue read ahead for each move that needs more than is known to
// be in memory, and returns how many there are for all of them.
func (g *pageGuard) load(ctx context.Context, q pagedQueue, moves []batchMove) (total int64, err error) {
	if g.loaded == nil {
		g.loaded = map[string]int64{}
	}
	for _, move := range moves {
		if g.loaded[move.target.Name] < max(move.count, fewLoaded+1) {
			if g.loaded[move.target.Name], err = q.load(ctx, move.match, move.priority); err != nil {
				return 0, err
			}
		}
		total += g.loaded[move.target.Name]
	}
	return total, nil
}

// pin leaves every match in memory for later, of any priority and origin. It
// pins none if they are many, or if it cannot without passing over others that
// a limit should take first. Each count loads one more, so the likeliest priority is counted last.
func (g *pageGuard) pin(ctx context.Context, q pagedQueue, match selector.Selector, likeliest int) (pinned bool, err error) {
	var pins []selector.Selector
	for i := range broker.Priorities {
		priority := (likeliest + 1 + i) % broker.Priorities
		n, err := q.load(ctx, match, priority)
		if err != nil || int64(len(pins))+n > 2*fewLoaded {
			return false, err
		}
		if n == 0 {
			continue
		}
		inMemory, err := q.first(ctx, selector.And(broker.WithPriority(priority), match), n)
		if err != nil {
			return false, err
		}
		for _, m := range inMemory {
			if m.UserID == "" && q.limited {
				return false, nil
			}
			pins = append(pins, broker.Like(m))
		}
	}
	g.pins = slices.Concat(g.pins, pins)
	return true, nil
}

func (g *pageGuard) unpinned(match selector.Selector) selector.Selector {
	if len(g.pins) == 0 {
		return match
	}
	return selector.And(match, selector.Fails(selector.Or(g.pins...)))
}

// checkNoneStranded fails if an idle paging queue still shows a confirmed match, though no move has found any.
func (r *pacedRun) checkNoneStranded(ctx context.Context) error {
	m := r.movement
	if !r.action.Plan.RereadsPages || m.contested() || m.source.Blur(true) > 0 || m.source.Waiting() == 0 || m.mayHaveArrivals() {
		return nil
	}
	if left, err := r.conn.Reader.AtLeast(ctx, r.action.From(), r.reachable(r.filter), 1); !left {
		return broker.NotSent(err)
	}
	return report.Errorf(report.BrokerRefused,
		"The queue still shows matches, but the broker gives them to no move. It skips paged messages now and then, and finds them again when it restarts. Resume this then, or cancel it.")
}
