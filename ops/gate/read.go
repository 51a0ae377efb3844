package gate

import (
	"context"
	"encoding/json"

	"fletch/broker"
	"fletch/config"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// Reader is the questions that look into no queue's messages. Those that do go through a MaskedRead.
type Reader interface {
	AddressNames(ctx context.Context) ([]string, error)
	Address(ctx context.Context, name string) (broker.Address, error)
	AddressStats(ctx context.Context, name string) (broker.AddressStats, error)
	Settings(ctx context.Context, address string) (broker.Settings, error)
	SettingsText(ctx context.Context, address string) (json.RawMessage, error)
	Producers(ctx context.Context, address string) ([]broker.Producer, error)
	ClientConnections(ctx context.Context) ([]broker.ClientConnection, error)
	Diverts(ctx context.Context) ([]broker.Divert, error)
	DivertsFrom(ctx context.Context, address string) ([]broker.Divert, error)
	QueuesOn(ctx context.Context, address string) ([]broker.QueueConfig, error)
	QueueConfigs(ctx context.Context, refs ...broker.QueueRef) ([]broker.QueueConfig, error)
	Queues(ctx context.Context, refs []broker.QueueRef) ([]broker.Queue, error)
	Paused(ctx context.Context, q broker.QueueRef) (bool, error)
	Consumers(ctx context.Context, q broker.QueueRef) ([]broker.Consumer, error)
	HeldByTransactions(ctx context.Context, q broker.QueueRef) (int64, error)
	Resolutions(ctx context.Context) (broker.Resolutions, error)
	// The messages of a transaction reach the schema only through Gate.ShowHeld.
	Transactions(ctx context.Context) ([]broker.Transaction, error)
}

// Read is the read gate. The caller may view the place, or they would not hold
// the queue or address that it came from, and needs the permission there too.
func (g *Gate) Read(c policy.Caller, b *Broker, place policy.Place, need policy.Permission) (Reader, error) {
	if _, err := g.allowed(c, need, place); err != nil {
		return nil, err
	}
	return b.reader()
}

// ReadVisible is the read gate for lists that the use case narrows to what the caller may view.
func (g *Gate) ReadVisible(rights *policy.Rights, b *Broker) (Reader, error) {
	if !b.Viewable(rights).Any() {
		return nil, NoBroker(b.Name)
	}
	return b.reader()
}

// ReadEverywhere is the read gate for what is on no broker, and needs a permission everywhere.
func (g *Gate) ReadEverywhere(c policy.Caller, need policy.Permission) error {
	_, err := g.allowed(c, need, policy.Place{})
	return err
}

func (g *Gate) allowed(c policy.Caller, need policy.Permission, place policy.Place) (*policy.Rights, error) {
	rights, err := g.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if !rights.Allows(need, place) {
		return nil, Forbidden(need, place)
	}
	return rights, nil
}

// Limits is those of the configuration.
func (w *Write) Limits() config.Limits { return w.gate.limits }

// ParseSelector reads a selector or filter within the configured limits. An error blames the field.
func (w *Write) ParseSelector(text, field string) (selector.Selector, error) {
	return w.gate.parseSelector(text, field)
}

func (g *Gate) parseSelector(text, field string) (selector.Selector, error) {
	if broker.Unsendable(text) {
		return selector.Selector{}, report.Invalid(field, "%s is no %s: the broker would take it to mean every message. Write a condition, or leave it out.", text, field)
	}
	match, err := selector.Parse(text, selector.Limits{Bytes: g.limits.SelectorBytes, Depth: g.limits.SelectorDepth})
	return match, report.Blame(err, field)
}

// CheckBodyRight keeps XPATH for those who may read: a count or a depth by it
// would spell a body out, one guess at a time.
func CheckBodyRight(rights *policy.Rights, place policy.Place, match selector.Selector) error {
	if match.ReadsBody() && !rights.Allows(policy.MessagesRead, place) {
		return Forbidden(policy.MessagesRead, place)
	}
	return nil
}
