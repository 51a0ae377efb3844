package ops

import (
	"context"
	"net/url"
	"slices"

	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// Environment is a named group of brokers.
type Environment struct {
	Name              string
	ReadOnly, Guarded bool
}

// Broker is a broker that the caller may view, as it stood when they asked.
type Broker struct {
	Name        string
	Environment *Environment
	// ReadOnly is set by the broker's own setting or by its environment's.
	ReadOnly bool
	watch.Health

	site *site
}

// ID is unique among everything that has one.
func (b *Broker) ID() string { return globalID("broker", b.Name) }

// KnownVersion is the version that the broker last reported.
func (b *Broker) KnownVersion() (string, bool) { return b.VersionText, b.VersionText != "" }

func (at *site) broker() *Broker {
	return &Broker{Name: at.name, Environment: at.environment, ReadOnly: at.readOnly || at.environment.ReadOnly, Health: at.poller.Health(), site: at}
}

func globalID(kind string, names ...string) string {
	for _, name := range names {
		kind += "/" + url.PathEscape(name)
	}
	return kind
}

func noBroker(name string) *report.Error {
	return report.Errorf(report.NotFound, "There is no broker %q that you may view. `brokers` lists them.", name).On("broker")
}

// Environments lists the environments in which the caller may view something.
func (s *Service) Environments(c policy.Caller) ([]*Environment, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(s.environments), func(e *Environment) bool {
		if !slices.ContainsFunc(s.sites, func(at *site) bool { return at.environment == e }) {
			return !rights.InEnvironment(policy.BrokerView, e.Name)
		}
		return !slices.ContainsFunc(s.visibleSites(rights), func(at *site) bool { return at.environment == e })
	}), nil
}

// Brokers lists the brokers that the caller may view, in one environment or, with nil, in all.
func (s *Service) Brokers(ctx context.Context, c policy.Caller, environment *string) ([]*Broker, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var brokers []*Broker
	for _, at := range s.visibleSites(rights) {
		if environment == nil || at.environment.Name == *environment {
			brokers = append(brokers, at.broker())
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
	if at := s.visibleSite(rights, name); at != nil {
		return at.broker(), nil
	}
	return nil, nil
}

func (s *Service) visibleSites(rights *policy.Rights) []*site {
	return slices.DeleteFunc(slices.Clone(s.sites), func(at *site) bool { return !at.viewable(rights).Any() })
}

func (s *Service) visibleSite(rights *policy.Rights, name string) *site {
	if at := s.site(name); at != nil && at.viewable(rights).Any() {
		return at
	}
	return nil
}
