package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// DivertEffect is what a divert does to its source address's own queues.
type DivertEffect string

// The effects of a divert.
const (
	// Moves is an exclusive divert: those queues go without what it takes.
	Moves DivertEffect = "MOVES"
	// Copies leaves them as they were.
	Copies DivertEffect = "COPIES"
)

// Divert is a divert of one broker.
type Divert struct {
	broker.Divert
	broker *gate.Broker
}

// ID is unique among everything that has one.
func (d *Divert) ID() string { return globalID("divert", d.broker.Name, d.Name) }

// Effect says whether it moves or copies.
func (d *Divert) Effect() DivertEffect {
	if d.Exclusive {
		return Moves
	}
	return Copies
}

// Summary is the effect as a sentence that names both addresses.
func (d *Divert) Summary() string {
	what := "Messages"
	if d.Filter != "" {
		what = "Matching messages"
	}
	if d.Exclusive {
		return fmt.Sprintf("%s sent to %q reach %q only, and not the queues of %[2]q.", what, d.SourceAddress, d.ForwardingAddress)
	}
	return fmt.Sprintf("%s sent to %q reach both its own queues and %q.", what, d.SourceAddress, d.ForwardingAddress)
}

// DivertFilterText is the condition on what the divert takes, or nil.
func (s *Service) DivertFilterText(c policy.Caller, d *Divert) (*string, error) {
	return s.gate.ShownFilter(c, d.broker, d.Filter)
}

// Transformer is the Java class that changes what it forwards, if it has one.
func (d *Divert) Transformer() (string, bool) {
	return d.TransformerClassName, d.TransformerClassName != ""
}

// DivertOrder names the field that a list of diverts is sorted by.
type DivertOrder string

var divertKeys = map[DivertOrder]func(*Divert) string{
	"NAME":               func(d *Divert) string { return d.Name },
	"SOURCE_ADDRESS":     func(d *Divert) string { return d.SourceAddress },
	"FORWARDING_ADDRESS": func(d *Divert) string { return d.ForwardingAddress },
	"EFFECT":             func(d *Divert) string { return string(d.Effect()) },
	"FILTER":             func(d *Divert) string { return d.Filter },
	"ROUTING_TYPE":       func(d *Divert) string { return string(d.RoutingType) },
	"TRANSFORMER":        func(d *Divert) string { return d.TransformerClassName },
}

// DivertList is one page of a broker's diverts.
type DivertList struct {
	Nodes      []*Divert
	TotalCount int
	Notices    []report.Notice
}

// diverts is the read gate for diverts, which are about no one queue.
func (s *Service) diverts(c policy.Caller, at *gate.Broker, read func(gate.Reader) ([]broker.Divert, error)) ([]*Divert, error) {
	reader, err := s.gate.Read(c, at, at.Place("", ""), policy.BrokerView)
	if err != nil {
		return nil, err
	}
	found, err := read(reader)
	diverts := make([]*Divert, len(found))
	for i, d := range found {
		diverts[i] = &Divert{d, at}
	}
	return diverts, err
}

// Diverts sorts all of a broker's diverts, ties by name, and returns one page.
func (s *Service) Diverts(ctx context.Context, c policy.Caller, b *Broker, order DivertOrder, descending bool, first, offset int) (*DivertList, error) {
	var notices []report.Notice
	all, err := s.diverts(c, b.broker, func(r gate.Reader) ([]broker.Divert, error) {
		found, err := r.Diverts(broker.ForRow(ctx, nil))
		notices = broker.DivertsDenied(found)
		return slices.DeleteFunc(found, func(d broker.Divert) bool { return d.Denied != nil }), err
	})
	if err != nil {
		return nil, err
	}
	key := divertKeys[order]
	slices.SortStableFunc(all, func(a, b *Divert) int {
		if descending {
			a, b = b, a
		}
		return cmp.Compare(key(a), key(b))
	})
	page, err := window(all, first, offset, s.limits.Queues)
	if err != nil {
		return nil, err
	}
	return &DivertList{Nodes: page, TotalCount: len(all), Notices: notices}, nil
}

// Divert returns the named divert, or nil.
func (s *Service) Divert(ctx context.Context, c policy.Caller, b *Broker, name string) (*Divert, error) {
	all, err := s.diverts(c, b.broker, func(r gate.Reader) ([]broker.Divert, error) { return r.Diverts(broker.ForRow(ctx, nil)) })
	if at := slices.IndexFunc(all, func(d *Divert) bool { return d.Name == name }); at >= 0 {
		return all[at], all[at].Denied
	}
	return nil, err
}

// AddressDiverts lists, by name, the diverts that take from an address.
func (s *Service) AddressDiverts(ctx context.Context, c policy.Caller, a *Address) ([]*Divert, error) {
	ctx = broker.ForRow(ctx, a.list)
	return s.diverts(c, a.broker, func(r gate.Reader) ([]broker.Divert, error) { return r.DivertsFrom(ctx, a.Name) })
}
