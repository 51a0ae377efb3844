package finding

import (
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/watch"
)

// survey is a broker's samples and its inspection, arranged by address.
type survey struct {
	broker     *Broker
	inspection *watch.Inspection
	// queues has every address, also one with none.
	queues map[string][]*watch.Sample
	// diverts is by source, and wildcardDiverts has those whose source stands for others.
	diverts         map[string][]broker.Divert
	wildcardDiverts []broker.Divert
	// isDeadEnd remembers the answers of keepsNothing.
	isDeadEnd map[string]bool
}

func newSurvey(b *Broker, samples []*watch.Sample, inspection *watch.Inspection) *survey {
	s := &survey{
		broker: b, inspection: inspection, queues: make(map[string][]*watch.Sample, len(samples)),
		diverts: map[string][]broker.Divert{}, isDeadEnd: map[string]bool{},
	}
	for name := range inspection.Addresses {
		s.queues[name] = nil
	}
	for _, q := range samples {
		s.queues[q.Address] = append(s.queues[q.Address], q)
	}
	for _, d := range inspection.Diverts {
		if b.Wildcards.In(d.SourceAddress) {
			s.wildcardDiverts = append(s.wildcardDiverts, d)
		} else {
			s.diverts[d.SourceAddress] = append(s.diverts[d.SourceAddress], d)
		}
	}
	return s
}

func (s *survey) queue(sample *watch.Sample) Queue {
	q := Queue{Sample: sample, HasRules: sample.Rules, Clients: s.inspection.Consumers[sample.Name], Held: s.inspection.Held[sample.Name]}
	if paused, known := sample.Paused(); known {
		q.IsPaused = &paused
	}
	return q
}

func (s *survey) address(name string) Address {
	a := Address{
		Name: name, Settings: s.inspection.Settings[name], Queues: s.queues[name],
		Diverts: s.divertsFrom(name), SentInDoubt: s.inspection.Sent[name],
	}
	if load := s.inspection.Addresses[name]; load != nil {
		a.Load = *load
	}
	if a.Settings != nil {
		a.LosesDeadLetters = s.loses(a.Settings.DeadLetterAddress, a.Settings.AutoCreateDeadLetterResources)
		a.LosesExpired = s.loses(a.Settings.ExpiryAddress, a.Settings.AutoCreateExpiryResources)
	}
	return a
}

func (s *survey) divertsFrom(address string) []broker.Divert {
	diverts := slices.Clip(s.diverts[address])
	for _, d := range s.wildcardDiverts {
		if s.broker.Wildcards.Covers(d.SourceAddress, address) {
			diverts = append(diverts, d)
		}
	}
	return diverts
}

// loses reports whether a dead-letter or expiry address certainly keeps nothing.
// Only a route can follow a message through filters and diverts, or to a peer.
func (s *survey) loses(sink string, makesQueues bool) bool {
	if sink == "" || makesQueues {
		return sink == ""
	}
	isDeadEnd, known := s.isDeadEnd[sink]
	if !known {
		isDeadEnd = s.keepsNothing(broker.BareAddress(sink))
		s.isDeadEnd[sink] = isDeadEnd
	}
	return isDeadEnd
}

func (s *survey) keepsNothing(address string) bool {
	keeps := func(q *watch.Sample) bool { return route.WhyDrops(q.Rules.On(q.Queue)) == "" }
	isShared := func(c broker.ClusterConnection) bool { return c.Covers(address) }
	return !slices.ContainsFunc(s.queues[address], keeps) && len(s.divertsFrom(address)) == 0 &&
		!slices.ContainsFunc(s.broker.ClusterConnections, isShared)
}

// lacks reports whether the address, the queue or all the consumers that a finding is about have gone.
func (s *survey) lacks(f *Finding) bool {
	queues, hasAddress := s.queues[f.Address]
	switch {
	case f.Queue == "":
		return f.Address != "" && !hasAddress
	case !slices.ContainsFunc(queues, func(q *watch.Sample) bool { return q.Name == f.Queue }):
		return true
	}
	isNamed := func(c broker.Consumer) bool { return slices.Contains(f.consumers, c.ID()) }
	return len(f.consumers) > 0 && !slices.ContainsFunc(s.inspection.Consumers[f.Queue], isNamed)
}
