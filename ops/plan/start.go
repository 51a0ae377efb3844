package plan

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/report"
	"fletch/selector"
)

// Start is a new bulk action on its way through the gate. Its methods are the steps of a gate.Request.
type Start struct {
	Request
	// Selector is the request's match as one selector, once CheckInput has passed.
	Selector selector.Selector
	picks    map[int64]time.Time
	// Bin is the one that the request names.
	Bin *bulk.Bin
}

// CheckInput checks the arguments, and what the masking rules forbid in the whole queue.
func (s *Start) CheckInput(w *gate.Write) (err error) {
	if s.BinID != nil {
		return s.checkArguments()
	}
	if s.Match.Messages != nil {
		s.picks, err = s.Match.picks()
	} else {
		s.Selector, err = s.Match.selector(w)
	}
	if err != nil {
		return err
	}
	if err := s.checkArguments(); err != nil {
		return err
	}
	_, err = checkMasking(w, s.Selector, s.Requeue)
	return err
}

// CheckForm refuses what the broker's version cannot do.
func (s *Start) CheckForm(w *gate.Write) error {
	if check := s.kind().checkBin; check != nil && s.Bin != nil {
		return check(w, s.Bin)
	}
	if refusal := s.kind().form(s.paced(), s.Selector, w.Broker.Version()); refusal != nil && s.picks == nil {
		return refusal
	}
	return nil
}

// Foretell is CheckForm for an ability. It also tells what masking may still do to the action.
func (s *Start) Foretell(w *gate.Write) error {
	if foretell := s.kind().foretell; foretell != nil {
		foretell(w)
	}
	if h, _ := checkMasking(w, s.Selector, false); len(w.Notices) == 0 && !h.masked.IsEmpty() {
		w.Notify(report.Infof("MAY_WITHHOLD", "Any message whose origin or own address is covered by %s is left out. The dry run says how many.", h.rules().Describe()))
	}
	return s.CheckForm(w)
}

// Plan makes the checks that ask the broker, and fills in the action's Matches and Plan.
func (s *Start) Plan(ctx context.Context, w *gate.Write, a *bulk.Action) error {
	a.Source = w.Queue.QueueRef
	if s.Bin != nil {
		a.Source = s.Bin.Source
	}
	if err := w.RecordSelector(ctx, s.Selector); err != nil {
		return err
	}
	p := &planner{
		Write: w, kind: Of(a), a: a, asked: s.Selector, match: s.Selector, bin: s.Bin,
		picks: s.picks, requeue: s.Requeue, expectAtMost: s.Options.ExpectAtMost, maySample: !w.DryRun,
	}
	return p.run(ctx)
}

// selector turns a match into one selector. Only `all` gives the empty one.
func (m Match) selector(w *gate.Write) (match selector.Selector, err error) {
	if m.Selector != nil && !gate.IsBlank(*m.Selector) {
		if match, err = w.ParseSelector(*m.Selector, "selector"); err != nil {
			return match, err
		}
	}
	if address := m.OriginalAddress; address != nil {
		if gate.IsBlank(*address) || len(*address) > w.Limits().SelectorBytes {
			return match, report.Invalid("originalAddress", "The original address is blank, or far too long. Give one from countByOriginalAddress, or leave it out.")
		}
		match = selector.And(match, selector.Equals(broker.OriginalAddressProperty, *address))
	}
	switch {
	case m.All && !match.IsEmpty():
		return match, report.Invalid("all", "`all: true` means every message, and a selector or an original address is given as well. Leave one of them out.")
	case !m.All && (match.IsEmpty() || m.Selector != nil && gate.IsBlank(*m.Selector)):
		return match, report.Invalid("selector", "A missing or blank selector never means everything. Write a condition, or ask for every message with `all: true`.")
	}
	return match, report.Blame(gate.CheckBodyRight(w.Rights, w.Place, match), "selector")
}
