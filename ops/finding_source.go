package ops

import (
	"context"
	"time"

	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/watch"
)

// findingSource is one way of finding what is wrong, and what it has found.
type findingSource struct {
	look  lookFunc
	board *finding.Board
}

// lookFunc is called after each poll of any broker, by one goroutine. It reports false if it has no news.
type lookFunc func(ctx context.Context) (look finding.Look, isNew bool)

// brokerFindings is what is kept of one broker from look to look.
type brokerFindings struct {
	examiner *finding.Examiner
	sources  []findingSource
}

// findingSources is the list of all sources.
func (s *Service) findingSources() []findingSource {
	postsItself := func(context.Context) (finding.Look, bool) { return finding.Look{}, false }
	all := []findingSource{{postsItself, s.binFindings}}
	for _, at := range s.gate.Brokers() {
		all = append(all, s.findingsOn(at).sources...)
	}
	return all
}

// findingsOn begins a broker's findings when it is first asked for them, since a reload can add one.
func (s *Service) findingsOn(at *gate.Broker) *brokerFindings {
	if known, ok := s.brokerFindings.Load(at); ok {
		return known.(*brokerFindings)
	}
	on := &brokerFindings{examiner: finding.NewExaminer(s.findingLimits)}
	add := func(look lookFunc) {
		on.sources = append(on.sources, findingSource{look, finding.NewBoard(s.findingLimits)})
	}
	add(s.lookForSilence(at))
	add(s.lookAtInspections(at, on.examiner))
	first, _ := s.brokerFindings.LoadOrStore(at, on)
	return first.(*brokerFindings)
}

// forgetGoneBrokers drops the findings of those that a reload has removed or replaced.
func (s *Service) forgetGoneBrokers() {
	for key := range s.brokerFindings.Range {
		if at := key.(*gate.Broker); s.gate.Broker(at.Name) != at {
			s.brokerFindings.Delete(at)
		}
	}
}

// keepFindings works them out once for all who ask, until ctx ends.
func (s *Service) keepFindings(ctx context.Context) {
	for {
		polled := s.changes.Next()
		s.forgetGoneBrokers()
		for _, source := range s.findingSources() {
			look, isNew := source.look(ctx)
			if isNew && source.board.Post(look) {
				s.changes.Raise()
			}
		}
		select {
		case <-polled:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) lookForSilence(at *gate.Broker) lookFunc {
	return func(context.Context) (finding.Look, bool) {
		select {
		case <-at.Poller.Polled():
			b := finding.Broker{Environment: at.Environment.Name, Name: at.Name, Health: at.Poller.Health()}
			return b.Silence(time.Now()), true
		default:
			return finding.Look{}, false // it has not had its chance to answer
		}
	}
}

func (s *Service) lookAtInspections(at *gate.Broker, examiner *finding.Examiner) lookFunc {
	var last *watch.Inspection
	var wasBlind bool
	return func(context.Context) (finding.Look, bool) {
		inspection, isBlind := at.Poller.Inspection(), at.Poller.Health().Unlisted != nil
		if inspection == last && (wasBlind || !isBlind) {
			return finding.Look{}, false
		}
		look := examiner.Examine(s.brokerFacts(at), at.Poller.Sorted(watch.ByName), inspection, time.Now())
		last, wasBlind = inspection, look.Blind
		return look, true
	}
}

// brokerFacts is for no caller: what a finding may name is decided when it is shown.
func (s *Service) brokerFacts(at *gate.Broker) finding.Broker {
	nobody := &policy.Rights{}
	n := neighbourhood{s.gate, nobody, at, at.Poller.Health()}
	b := finding.Broker{
		Environment: at.Environment.Name, Name: at.Name, Health: n.health,
		Wildcards: at.Wildcards(), IsSplit: s.gate.SplitBrain(nobody, at) != nil,
		Holder: func(queue string) string { return s.bulk.Holder(at.Name, queue) },
	}
	for _, id := range n.peerIDs() {
		for _, other := range s.gate.Brokers() {
			if other.Poller.Health().NodeID == id {
				b.Peers = append(b.Peers, other.Poller.Sample)
			}
		}
	}
	return b
}
