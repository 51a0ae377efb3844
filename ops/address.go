package ops

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
)

// Address is an address that the caller may view. It lives for one request.
type Address struct {
	Name string

	site *site
	// through is a queue of this address that the caller may view, if that is why they see it.
	through string
	details struct {
		sync.Once
		address broker.Address
		err     error
	}
}

// ID is unique among everything that has one.
func (a *Address) ID() string { return globalID("address", a.site.name, a.Name) }

// Addresses lists, by name, the addresses that match a pattern and that the
// caller may view, or of which they may view a queue.
func (s *Service) Addresses(ctx context.Context, c policy.Caller, b *Broker, name string, first, offset int) ([]*Address, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	reader, err := b.site.reader()
	if err != nil {
		return nil, err
	}
	names, err := reader.AddressNames(ctx)
	if err != nil {
		return nil, err
	}
	visible := b.site.queues(rights, policy.BrokerView)
	through := map[string]string{}
	for _, sample := range b.site.poller.Samples() {
		if visible.Has(sample.Name, sample.Address) {
			through[sample.Address] = sample.Name
		}
	}
	wanted := pattern.Compile(cmp.Or(name, "*"))
	var addresses []*Address
	for _, name := range names {
		if wanted.Match(name) && (through[name] != "" || visible.Has(name, name)) {
			addresses = append(addresses, &Address{Name: name, site: b.site, through: through[name]})
		}
	}
	if addresses, err = window(addresses, first, offset, s.limits.Queues); err != nil {
		return nil, err
	}
	return counted(ctx, addresses)
}

// AddressDetails reads the address and its settings, once for the request.
func (s *Service) AddressDetails(ctx context.Context, c policy.Caller, a *Address) (broker.Address, error) {
	reader, err := s.read(c, a.site, a.site.place(a.through, a.Name), policy.BrokerView)
	if err != nil {
		return broker.Address{}, err
	}
	a.details.Do(func() { a.details.address, a.details.err = reader.Address(ctx, a.Name) })
	return a.details.address, a.details.err
}

// AddressQueues lists, by name, the address's queues that the caller may view.
func (s *Service) AddressQueues(ctx context.Context, c policy.Caller, a *Address) ([]*Queue, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	visible := a.site.queues(rights, policy.BrokerView)
	var queues []*Queue
	for _, sample := range a.site.poller.Samples() {
		if sample.Address == a.Name && visible.Has(sample.Name, sample.Address) {
			queues = append(queues, &Queue{Stats: sample, site: a.site})
		}
	}
	slices.SortFunc(queues, func(a, b *Queue) int { return cmp.Compare(a.Name(), b.Name()) })
	return counted(ctx, queues)
}
