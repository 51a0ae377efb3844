package ops

import (
	"cmp"
	"context"
	"slices"

	"fletch/audit"
	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// Bin is a bin that the caller may view, as they may the queue that it came from.
type Bin struct{ *bulk.Bin }

// Queue is the name of the queue that its messages came from.
func (b *Bin) Queue() string { return b.Source.Name }

func (s *Service) binPlace(b *bulk.Bin) policy.Place {
	if at := s.gate.Broker(b.Broker); at != nil {
		return at.Place(b.Source.Name, b.Source.Address)
	}
	return policy.Place{Environment: b.Environment, Broker: b.Broker, Queue: b.Source.Name, Address: b.Source.Address}
}

func noBin(id string) *report.Error {
	return report.Errorf(report.NotFound, "There is no bin %q that you may view. One that has been emptied is gone, and `bins` lists the rest.", audit.Clip(id)).On("id")
}

// Bins lists them, oldest first. An empty broker or queue stands for any.
func (s *Service) Bins(ctx context.Context, c policy.Caller, brokerName, queue string) ([]*Bin, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	all, err := s.bulk.Bins(ctx, brokerName, queue)
	if err != nil {
		return nil, err
	}
	visible := []*Bin{}
	for _, b := range all {
		if rights.Allows(policy.BrokerView, s.binPlace(b)) {
			visible = append(visible, &Bin{b})
		}
	}
	return counted(ctx, visible)
}

// Bin returns the one with this id, or nil if there is none that the caller may view.
func (s *Service) Bin(ctx context.Context, c policy.Caller, id string) (*Bin, error) {
	rights, err := s.policy.Rights(c)
	if err != nil || id == "" {
		return nil, err
	}
	b, err := s.bulk.Bin(ctx, id)
	if b == nil || !rights.Allows(policy.BrokerView, s.binPlace(b)) {
		return nil, err
	}
	return &Bin{b}, nil
}

// BinAbilities says what the caller may do with the bin.
func (s *Service) BinAbilities(c policy.Caller, b *Bin) ([]gate.Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var abilities []gate.Ability
	for _, kind := range plan.BinKinds() {
		start := &plan.Start{Request: plan.Request{Kind: kind.Name, BinID: &b.ID}, Bin: b.Bin}
		abilities = append(abilities, s.gate.Ability(rights, gate.Request{Action: kind.Action, Target: gate.At(s.binPlace(b.Bin)), Feasible: start.CheckForm}))
	}
	return abilities, nil
}

// binReading is a look at a bin that has passed the read gate of the queue that it came from.
type binReading struct {
	*gate.MaskedRead
	broker *gate.Broker
	// parts is those that the broker has, with counters from this request.
	parts []gate.BinPart
}

func (s *Service) readBin(ctx context.Context, c policy.Caller, b *Bin, need policy.Permission, query gate.Query) (binReading, error) {
	at, err := s.brokerOfBin(b)
	if err != nil {
		return binReading{}, err
	}
	read, err := s.gate.ReadMessages(ctx, c, at, broker.Queue{QueueRef: b.Source}, need, query)
	if err != nil {
		return binReading{}, err
	}
	read.InBin(b.ID)
	r := binReading{MaskedRead: read, broker: at}
	r.parts, err = s.readParts(ctx, c, at, b)
	return r, err
}

func (s *Service) brokerOfBin(b *Bin) (*gate.Broker, error) {
	if at := s.gate.Broker(b.Broker); at != nil {
		return at, nil
	}
	return nil, report.Errorf(report.NotFound, "Its broker, %q, is no longer in fletch's configuration. Put that back to reach the bin.", b.Broker)
}

func (s *Service) readParts(ctx context.Context, c policy.Caller, at *gate.Broker, b *Bin) (parts []gate.BinPart, _ error) {
	reader, err := s.gate.Read(c, at, s.binPlace(b.Bin), policy.BrokerView)
	if err != nil {
		return nil, err
	}
	queues, err := reader.Queues(ctx, bulk.QueuesOf(b.Parts))
	for _, part := range b.Parts {
		if i := slices.IndexFunc(queues, func(q broker.Queue) bool { return q.QueueRef == part.Queue }); i >= 0 {
			parts = append(parts, gate.BinPart{Queue: queues[i], From: part.From})
		}
	}
	return parts, err
}

// BinCount is how many messages the bin holds. While its broker is silent it is the last that was seen.
func (s *Service) BinCount(ctx context.Context, c policy.Caller, b *Bin) *report.Count {
	count := &report.Count{Exact: true}
	r, err := s.readBin(ctx, c, b, policy.BrokerView, gate.Query{})
	if err != nil {
		count.Exact, count.Notices = false, []report.Notice{report.Warnf("NOT_CHECKED", "This is the last that fletch has seen. %s", report.Explain(err))}
		for _, sample := range s.sampledParts(b.Bin) {
			count.Value += sample.Depth
		}
	}
	for _, part := range r.parts {
		count.Value += part.Queue.Depth
	}
	return count
}

// BinCountByOriginalAddress groups the bin's messages by the origin that they had.
func (s *Service) BinCountByOriginalAddress(ctx context.Context, c policy.Caller, b *Bin) (*GroupedCount, error) {
	r, err := s.readBin(ctx, c, b, policy.BrokerView, gate.Query{})
	if err != nil {
		return nil, err
	}
	byAddress := map[string]int64{}
	var leftOut mask.Rules
	err = r.Ask(ctx, func(*broker.Reader) error {
		for _, part := range r.parts {
			hiding, err := r.HidingOrigin(ctx, part.From)
			if err != nil {
				return err
			}
			leftOut = leftOut.With(hiding)
			if len(hiding) == 0 && part.Queue.Depth > 0 {
				byAddress[part.From.Address] += part.Queue.Depth
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	result := &GroupedCount{Exact: true}
	if len(leftOut) > 0 {
		result.Notices = []report.Notice{gate.LeftOutNotice(leftOut)}
	}
	for address, n := range byAddress {
		bucket := Bucket{nil, n, selector.IsNull(broker.OriginalAddressProperty).Filter()}
		if address != "" {
			bucket = Bucket{&address, n, selector.Equals(broker.OriginalAddressProperty, address).Filter()}
		}
		result.Buckets = append(result.Buckets, bucket)
	}
	slices.SortFunc(result.Buckets, func(a, b Bucket) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Selector, b.Selector))
	})
	return result, nil
}
