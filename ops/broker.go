package ops

import (
	"context"
	"net/url"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// Broker is a broker that the caller may view, as it stood when they asked.
type Broker struct {
	Name        string
	Environment *gate.Environment
	// ReadOnly is set by the broker's own setting or by its environment's.
	ReadOnly bool
	watch.Health

	broker *gate.Broker
}

// ID is unique among everything that has one.
func (b *Broker) ID() string { return globalID("broker", b.Name) }

// KnownVersion is the version that the broker last reported.
func (b *Broker) KnownVersion() (string, bool) { return b.VersionText, b.VersionText != "" }

func newBroker(at *gate.Broker) *Broker {
	return &Broker{Name: at.Name, Environment: at.Environment, ReadOnly: at.ReadOnly(), Health: at.Poller.Health(), broker: at}
}

func globalID(kind string, names ...string) string {
	for _, name := range names {
		kind += "/" + url.PathEscape(name)
	}
	return kind
}

// Environments lists the environments in which the caller may view something.
func (s *Service) Environments(c policy.Caller) ([]*gate.Environment, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(s.gate.Environments(), func(e *gate.Environment) bool {
		if !slices.ContainsFunc(s.gate.Brokers(), func(at *gate.Broker) bool { return at.Environment == e }) {
			return !rights.InEnvironment(policy.BrokerView, e.Name)
		}
		return !slices.ContainsFunc(s.gate.VisibleBrokers(rights), func(at *gate.Broker) bool { return at.Environment == e })
	}), nil
}

// Brokers lists the brokers that the caller may view, in one environment or, with nil, in all.
func (s *Service) Brokers(ctx context.Context, c policy.Caller, environment *string) ([]*Broker, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var brokers []*Broker
	for _, at := range s.gate.VisibleBrokers(rights) {
		if environment == nil || at.Environment.Name == *environment {
			brokers = append(brokers, newBroker(at))
		}
	}
	return counted(ctx, brokers)
}

// Broker returns the named broker, or nil if there is none that the caller may view.
func (s *Service) Broker(c policy.Caller, name string) (*Broker, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if at := s.gate.VisibleBroker(rights, name); at != nil {
		return newBroker(at), nil
	}
	return nil, nil
}

// Standing is a broker's state, and why that is not Active.
type Standing struct {
	State   broker.State
	Problem *report.Error
}

// Standing adds to the broker's own health what only the other brokers can show.
func (s *Service) Standing(c policy.Caller, b *Broker) (Standing, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return Standing{}, err
	}
	return s.standing(rights, b), nil
}

func (s *Service) standing(rights *policy.Rights, b *Broker) Standing {
	if b.Problem == nil {
		if split := s.gate.SplitBrain(rights, b.broker); split != nil {
			return Standing{broker.Misconfigured, split}
		}
	}
	return Standing{b.State, b.Problem}
}
