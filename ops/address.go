package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/pattern"
	"fletch/policy"
	"fletch/watch"
)

// Address is an address that the caller may view. It lives for one request.
type Address struct {
	Name string

	broker *gate.Broker
	// through is a queue of this address that the caller may view, if that is why they see it.
	through string
	// list has the rows beside this one, and is nil if it is in no list.
	list    *broker.List
	details struct {
		sync.Once
		// address is large, and most rows never read it.
		address *broker.Address
		err     error
	}
}

// ID is unique among everything that has one.
func (a *Address) ID() string { return globalID("address", a.broker.Name, a.Name) }

// Addresses lists, by name, the addresses that match a pattern and that the
// caller may view, or of which they may view a queue.
func (s *Service) Addresses(ctx context.Context, c policy.Caller, b *Broker, name string, first, offset int) ([]*Address, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	reader, err := s.gate.ReadVisible(rights, b.broker)
	if err != nil {
		return nil, err
	}
	names, err := reader.AddressNames(broker.ForRow(ctx, nil))
	if err != nil {
		return nil, err
	}
	visible, queues := b.broker.Viewable(rights), b.broker.Poller.ByAddress()
	mayView := func(q *watch.Sample) bool { return visible.Has(q.Name, q.Address) }
	wanted := pattern.Compile(cmp.Or(name, "*"))
	var matches []string
	for i := 0; i < len(names) && len(matches)-offset < first; i++ {
		if name := names[i]; wanted.Match(name) && (visible.Has(name, name) || slices.ContainsFunc(queues.On(name), mayView)) {
			matches = append(matches, name)
		}
	}
	if matches, err = window(matches, first, offset, s.limits.Queues); err != nil {
		return nil, err
	}
	if _, err := counted(ctx, matches); err != nil {
		return nil, err
	}
	addresses, list := make([]*Address, len(matches)), &broker.List{}
	for i, name := range matches {
		addresses[i] = &Address{Name: name, broker: b.broker, list: list}
		list.Rows = append(list.Rows, broker.QueueRef{Address: name})
		for _, q := range queues.On(name) {
			if mayView(q) {
				addresses[i].through = q.Name
				list.Rows = append(list.Rows, q.QueueRef)
			}
		}
	}
	return addresses, nil
}

func (s *Service) readAddress(c policy.Caller, a *Address) (gate.Reader, error) {
	return s.gate.Read(c, a.broker, a.broker.Place(a.through, a.Name), policy.BrokerView)
}

// AddressDetails reads the address and its settings, once for the request.
func (s *Service) AddressDetails(ctx context.Context, c policy.Caller, a *Address) (broker.Address, error) {
	reader, err := s.readAddress(c, a)
	if err != nil {
		return broker.Address{}, err
	}
	a.details.Do(func() {
		address, err := reader.Address(broker.ForRow(ctx, a.list), a.Name)
		a.details.address, a.details.err = &address, err
	})
	return *a.details.address, a.details.err
}

// AddressStats reads what the address holds, and has routed.
func (s *Service) AddressStats(ctx context.Context, c policy.Caller, a *Address) (broker.AddressStats, error) {
	reader, err := s.readAddress(c, a)
	if err != nil {
		return broker.AddressStats{}, err
	}
	return reader.AddressStats(broker.ForRow(ctx, a.list), a.Name)
}

// AddressSettings is the address-settings that apply to an address, with the broker's defaults filled in.
type AddressSettings struct {
	MaxDeliveryAttempts int
	RedeliveryDelay     time.Duration
	FullPolicy          string
	MaxSizeBytes        int64
	// All has only what the broker gives.
	All json.RawMessage
}

// AddressSettings reads them.
func (s *Service) AddressSettings(ctx context.Context, c policy.Caller, a *Address) (*AddressSettings, error) {
	reader, err := s.readAddress(c, a)
	if err != nil {
		return nil, err
	}
	ctx = broker.ForRow(ctx, a.list)
	settings, err := reader.Settings(ctx, a.Name)
	if err != nil {
		return nil, err
	}
	all, err := reader.SettingsText(ctx, a.Name)
	return &AddressSettings{
		MaxDeliveryAttempts: settings.MaxDeliveryAttempts, RedeliveryDelay: time.Duration(settings.RedeliveryDelay) * time.Millisecond,
		FullPolicy: settings.AddressFullMessagePolicy, MaxSizeBytes: settings.MaxSizeBytes, All: all,
	}, err
}

// AddressQueues lists, by name, the address's queues that the caller may view.
func (s *Service) AddressQueues(ctx context.Context, c policy.Caller, a *Address) ([]*Queue, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	visible := a.broker.Granted(rights, policy.BrokerView)
	var queues []*Queue
	for _, sample := range a.broker.Poller.Samples() {
		if sample.Address == a.Name && visible.Has(sample.Name, sample.Address) {
			queues = append(queues, &Queue{Stats: sample, broker: a.broker, list: a.list})
		}
	}
	slices.SortFunc(queues, func(a, b *Queue) int { return cmp.Compare(a.Name(), b.Name()) })
	return counted(ctx, queues)
}
