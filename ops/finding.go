package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/watch"
)

// Findings lists what is wrong across the brokers, worst first and then oldest. It asks none of them.
func (s *Service) Findings(ctx context.Context, c policy.Caller, filter QueueFilter, least finding.Severity, first int) ([]*finding.Finding, error) {
	picker, err := newQueuePicker(filter, watch.ByName)
	if err != nil {
		return nil, err
	}
	findings, err := s.findings(c, picker, least, first)
	if err != nil {
		return nil, err
	}
	return counted(ctx, findings)
}

// WatchFindings yields what Findings would return now, and again after each poll.
func (s *Service) WatchFindings(ctx context.Context, c policy.Caller, filter QueueFilter, least finding.Severity, first int) Updates[[]*finding.Finding] {
	picker, badFilter := newQueuePicker(filter, watch.ByName)
	return follow(ctx, s, func() (state []*finding.Finding, _ []*watch.Sample, err error) {
		if badFilter != nil {
			return nil, nil, badFilter
		}
		state, err = s.findings(c, picker, least, first)
		return state, nil, err
	})
}

func (s *Service) findings(c policy.Caller, picker *queuePicker, least finding.Severity, first int) ([]*finding.Finding, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	return window(s.firstFindings(first, rights, picker, least), first, 0, s.limits.Queues)
}

// firstFindings returns the first n that are picked and that the caller may see, in the words for them.
func (s *Service) firstFindings(n int, rights *policy.Rights, picker *queuePicker, least finding.Severity) []*finding.Finding {
	visible := map[string]*policy.QueueIndex{}
	for _, at := range picker.pickBrokers(s.gate.VisibleBrokers(rights)) {
		visible[at.Name] = at.Viewable(rights)
	}
	picked := []*finding.Finding{}
	for _, source := range s.findingSources() {
		before := len(picked)
		for _, f := range source.board.Shown() {
			if len(picked)-before >= n || f.Severity.Below(least) {
				break
			}
			if queues := visible[f.Broker]; queues != nil && picker.picksPlace(queues, &f.Place) {
				picked = append(picked, f)
			}
		}
	}
	slices.SortFunc(picked, finding.Compare)
	picked = picked[:max(0, min(n, len(picked)))]
	viewer := &findingViewer{s.gate, rights}
	for i, f := range picked {
		picked[i] = f.For(viewer)
	}
	return picked
}

// picksPlace picks what is about a whole broker whatever the queues asked for, since it concerns them all.
func (p *queuePicker) picksPlace(visible *policy.QueueIndex, place *finding.Place) bool {
	switch {
	case place.Address == "":
		return !place.NeedsAll || visible.HasAll()
	case len(place.Queues) == 0:
		asksForQueues := !p.names.all || p.purposes != nil || p.minDepth > 0
		return !asksForQueues && p.addresses.has(place.Address) && visible.Has(place.Address, place.Address)
	}
	return slices.ContainsFunc(place.Queues, func(q *watch.Sample) bool {
		// A link's or a bin's queue is internal, and its trouble is everyone's.
		isShared := (q.Purpose == watch.Link || q.Purpose == watch.Bin) && p.purposes == nil && p.picksByName(visible, q.QueueRef)
		return q.Depth >= p.minDepth && (isShared || p.picks(visible, &q.Queue, q.Purpose))
	})
}

// findingViewer is what a finding may name to one caller.
type findingViewer struct {
	gate   *gate.Gate
	rights *policy.Rights
}

func (v *findingViewer) MayView(brokerName string, q broker.QueueRef) bool {
	at := v.gate.Broker(brokerName)
	if at == nil {
		return false
	}
	visible := at.Viewable(v.rights)
	if q == (broker.QueueRef{}) {
		return visible.HasAll()
	}
	return visible.Has(q.Name, q.Address)
}

func (v *findingViewer) PeerName(of, nodeID string) string {
	at := v.gate.Broker(of)
	if at == nil {
		return ""
	}
	if peer := at.PeerAmong(v.gate.VisibleBrokers(v.rights), nodeID); peer != nil {
		return peer.Name
	}
	return ""
}

func (v *findingViewer) SplitBrain(brokerName string) string {
	at := v.gate.Broker(brokerName)
	if at == nil {
		return ""
	}
	if problem := v.gate.SplitBrain(v.rights, at); problem != nil {
		return problem.Message
	}
	return ""
}
