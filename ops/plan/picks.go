package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"fletch/audit"
	"fletch/broker"
	"fletch/bulk"
	"fletch/report"
)

const (
	// mostPicks bounds the picked messages of one action.
	mostPicks = 1000
	// shallow is a depth up to which a call for each message is quick.
	shallow = 2000
)

// picks checks the picked messages, and returns their timestamps by their ids. One that is given twice counts once.
func (m Match) picks() (map[int64]time.Time, error) {
	switch {
	case m.All || m.Selector != nil || m.OriginalAddress != nil:
		return nil, report.Invalid("messages", "`messages` names exactly the messages to act on, so it cannot go with `selector`, `originalAddress` or `all`. Leave those out.")
	case len(m.Messages) == 0:
		return nil, report.Invalid("messages", "`messages` is empty, which never means everything. Pick at least one.")
	case len(m.Messages) > mostPicks:
		return nil, report.Errorf(report.LimitExceeded,
			"`messages` has %d, and one action takes %d. Split them, or give a selector.", len(m.Messages), mostPicks).On("messages")
	}
	picks := map[int64]time.Time{}
	for _, pick := range m.Messages {
		id, err := strconv.ParseInt(pick.MessageID, 10, 64)
		if err != nil || id < 0 {
			return nil, report.Invalid("messages", "A `messageId` is the number that fletch gave, digits only, and %q is not one.", audit.Clip(pick.MessageID))
		}
		picks[id] = cmp.Or(pick.Timestamp, picks[id])
	}
	return picks, nil
}

// picksLeft is picks for what a stored plan has yet to do.
func picksLeft(stored *bulk.Picks) map[int64]time.Time {
	if stored == nil {
		return nil
	}
	picks := map[int64]time.Time{}
	for _, pick := range stored.Left {
		picks[pick.ID] = time.Time{}
		if pick.Sent > 0 {
			picks[pick.ID] = time.UnixMilli(pick.Sent)
		}
	}
	return picks
}

// planPicks finds the picked messages, sets aside those that cannot be acted on, and checks the way of the rest.
func (p *planner) planPicks(ctx context.Context) error {
	picks := &bulk.Picks{OutOfReach: p.outOfReach()}
	picks.ByMoves = p.kind.bin == fillsBin || p.kind.harmsByID != nil && p.kind.harmsByID(p)
	p.a.Plan.Picks, p.a.Plan.LeavesScheduled = picks, p.kind.drops(p.version)
	if err := p.checkSource(ctx); err != nil {
		return err
	}
	h, err := p.readMasking(ctx)
	if err != nil {
		return err
	}
	p.a.Plan.Withholds = h.steady
	if err := p.findPicks(ctx); err != nil {
		return err
	}
	for _, m := range p.picked {
		picks.Left = append(picks.Left, bulk.PickOf(m))
	}
	namesAny := !p.version.Before(broker.SinceNullUserID)
	picks.BySelector = p.kind.canBePaced && namesAny && (p.address.Paging || p.Queue.Waiting() > shallow) &&
		(picks.ByMoves || p.kind.takesSelector(false, p.version)) && !p.address.FillsHeap(p.version, p.Queue, p.Queue.Waiting())

	// For the route's questions it does no harm that this can select some others too.
	p.match = bulk.Like(picks.Left, namesAny)
	p.a.Matches = &report.Count{Value: int64(len(p.picked)), Exact: true}
	if err := p.checkExpected(ctx); err != nil {
		return err
	}
	p.Notify(report.Infof("SCOPE", "This is for %s in the queue %q.", report.Plural(len(p.picked), "picked message"), p.Queue.Name))
	if missed := len(p.a.Missed()); missed > 0 {
		p.Notify(bulk.SomeMissed(missed))
	}
	return p.kind.plan(p, ctx)
}

func (p *planner) findPicks(ctx context.Context) error {
	found, unsearched, err := p.Reader.FindMany(ctx, p.Queue, p.picks)
	if err != nil {
		return err
	}
	byID := map[int64]broker.Message{}
	for _, m := range found {
		byID[m.ID] = m
	}
	for _, id := range slices.Sorted(maps.Keys(p.picks)) {
		m, isThere := byID[id]
		var cause *report.Error
		if isThere {
			cause, err = p.checkPick(ctx, m)
		} else {
			cause = p.notFound(id, slices.Contains(unsearched, id))
		}
		switch {
		case err != nil:
			return err
		case cause != nil:
			p.a.Miss(id, cause)
		default:
			p.picked = append(p.picked, m)
		}
	}
	return nil
}

func (p *planner) notFound(id int64, unsearched bool) *report.Error {
	switch {
	case unsearched && p.picks[id].IsZero():
		return report.Errorf(report.LimitExceeded,
			"It is not among the first %d that limits.lookupMessages lets fletch read, and the broker cannot fetch by id. Give its timestamp as well.", p.Limits().LookupMessages)
	case unsearched:
		return report.Errorf(report.LimitExceeded,
			"fletch has not found it within limits.lookupMessages and limits.listedMessages: too many share its timestamp, or are scheduled or in flight. Have those raised.")
	case p.earlier != nil && p.earlier.Doubtful > 0:
		return report.Errorf(report.NoAnswer, "It has left the queue, perhaps in the batch that got no answer. Look for it where that was going.")
	}
	return report.Errorf(report.NotFound, "The queue has no such message. It may have been consumed, expired or moved, which gives it a new id. Browse again.")
}

// checkPick gives the cause for which a message that has been found must be left, or nil.
func (p *planner) checkPick(ctx context.Context, m broker.Message) (*report.Error, error) {
	cover := p.Masks.Message(p.Queue.QueueRef, m)
	p.Involve(cover.All().Names()...)
	if p.Action.TakesOut || p.requeue || p.Action.SetsAside && p.Masks.MayHoldOthers(p.Queue.QueueRef) {
		if err := p.CheckStaysCovered(cover.Bound); err != nil {
			return report.Coded(err), nil
		}
	}
	switch {
	case m.Stage == broker.InFlight:
		return report.Errorf(report.Conflict,
			"It is in flight: a consumer or a transaction in doubt has it, and no action reaches it there. Wait, stop that consumer, or resolve that transaction."), nil
	case isScheduled(m) && p.kind.scheduled == onlyWaiting:
		return report.Errorf(report.Unsupported, "It is scheduled, and %s does not reach it before it is due. Wait, or use bulkDeliverNow first.", p.kind.Action.Name), nil
	case !isScheduled(m) && p.kind.scheduled == onlyScheduled:
		return report.Errorf(report.Conflict, "It is not scheduled: it already waits for a consumer."), nil
	case isScheduled(m) && p.kind.Action.TakesOut && p.version.Before(broker.SinceDeepActions):
		return report.Errorf(report.Unsupported,
			"It is scheduled, and Artemis %s cannot reach it by its id before it is due. Wait, or use bulkDeliverNow first.", p.version), nil
	case p.kind.checkPick != nil:
		return p.kind.checkPick(p, ctx, m)
	}
	return nil, nil
}

func isScheduled(m broker.Message) bool { return m.Stage == broker.Scheduled }

// outOfReach explains a call by id that does not come across its message.
func (p *planner) outOfReach() *report.Error {
	if p.address.Paging && (!p.kind.canBePaced || p.version.Before(broker.SinceDeepActions)) && p.kind.scheduled != onlyScheduled {
		return report.Errorf(report.Unsupported,
			"It is in a page file, where Artemis %s cannot reach it with %s, unless it has just left the queue. Wait until it nears the head of the queue.", p.version, p.kind.Action.Name)
	}
	return report.Errorf(report.NotFound, "It had left the queue when its turn came, or was with a consumer at that moment. Browse again.")
}
