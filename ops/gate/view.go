package gate

import (
	"context"
	"strconv"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// brokerView is a route's view of a live broker. It lives for one request, or for
// one batch, and asks for each thing once.
type brokerView struct {
	gate   *Gate
	broker *Broker
	reader *broker.Reader
	rights *policy.Rights
	// far is set for another node than the one that the route starts on.
	far bool

	queues    memo[broker.QueueConfig]
	queuesOn  memo[[]broker.QueueConfig]
	addresses memo[broker.Address]
	diverts   memo[[]broker.Divert]
	remotes   memo[[]route.Remote]
	peers     memo[*brokerView]
}

// memo keeps answers by name. That something is not there is an answer too.
type memo[T any] map[string]answer[T]

type answer[T any] struct {
	value T
	err   error
}

func (m memo[T]) get(name string, read func() (T, error)) (T, error) {
	known, ok := m[name]
	if !ok {
		known.value, known.err = read()
		m[name] = known
	}
	return known.value, known.err
}

func (g *Gate) newView(b *Broker, reader *broker.Reader, rights *policy.Rights) *brokerView {
	return &brokerView{
		gate: g, broker: b, reader: reader, rights: rights,
		queues: memo[broker.QueueConfig]{}, queuesOn: memo[[]broker.QueueConfig]{},
		addresses: memo[broker.Address]{}, diverts: memo[[]broker.Divert]{},
		remotes: memo[[]route.Remote]{}, peers: memo[*brokerView]{},
	}
}

// View returns the broker as the write's routes see it.
func (w *Write) View() route.View {
	if w.view == nil {
		w.view = w.gate.newView(w.Broker, w.Reader, w.Rights)
	}
	return w.view
}

// ViewThrough returns a view that has read nothing yet, and asks through this reader, which may be a turn's.
func (w *Write) ViewThrough(reader *broker.Reader) route.View {
	return w.gate.newView(w.Broker, reader, w.Rights)
}

// ReadView is the read gate for a route that only explains, from a place that the caller may view.
func (g *Gate) ReadView(c policy.Caller, b *Broker, place policy.Place) (route.View, error) {
	rights, err := g.allowed(c, policy.BrokerView, place)
	if err != nil {
		return nil, err
	}
	reader, err := b.reader()
	return g.newView(b, reader, rights), err
}

func (v *brokerView) Version() broker.Version     { return v.broker.Version() }
func (v *brokerView) Wildcards() broker.Wildcards { return v.broker.Wildcards() }

func (v *brokerView) Queue(ctx context.Context, name string) (broker.QueueConfig, error) {
	return v.queues.get(name, func() (broker.QueueConfig, error) {
		if last := v.broker.Poller.Sample(name); last != nil {
			if q, err := v.config(ctx, last.QueueRef); !report.Is(err, report.NotFound) {
				return q, err
			}
		}
		// It is new, or has been made again on another address.
		found, err := v.broker.Poller.Read(ctx, name)
		if err != nil {
			return broker.QueueConfig{}, err
		}
		return v.config(ctx, found.QueueRef)
	})
}

func (v *brokerView) config(ctx context.Context, ref broker.QueueRef) (broker.QueueConfig, error) {
	configs, err := v.reader.QueueConfigs(ctx, ref)
	if err != nil {
		return broker.QueueConfig{}, err
	}
	return configs[0], nil
}

func (v *brokerView) QueuesOn(ctx context.Context, address string) ([]broker.QueueConfig, error) {
	return v.queuesOn.get(address, func() ([]broker.QueueConfig, error) { return v.reader.QueuesOn(ctx, address) })
}

func (v *brokerView) Address(ctx context.Context, name string) (broker.Address, error) {
	return v.addresses.get(name, func() (broker.Address, error) { return v.reader.Address(ctx, name) })
}

func (v *brokerView) Settings(ctx context.Context, address string) (broker.Settings, error) {
	return v.reader.Settings(ctx, address)
}

func (v *brokerView) Diverts(ctx context.Context) ([]broker.Divert, error) {
	return v.diverts.get("", func() ([]broker.Divert, error) { return v.reader.Diverts(ctx) })
}

// Holds assumes so where the caller could not count the matches themselves: the answer would let them test guesses.
func (v *brokerView) Holds(ctx context.Context, q broker.QueueRef, match selector.Selector) (bool, error) {
	masks := v.gate.Masks(v.rights, v.broker)
	hiding := masks.Queue(q).Bound.With(masks.Following(q).Bound).Hiding(mask.ReadsOf(match))
	if !v.mayView(q) || len(hiding) > 0 {
		return true, nil
	}
	return v.reader.AtLeast(ctx, q, match, 1)
}

// Describe names a queue that the broker chose, unless the caller may not view it.
func (v *brokerView) Describe(q broker.QueueRef) string {
	description := "a queue that you may not view"
	if v.mayView(q) {
		description = "the queue " + strconv.Quote(q.Name)
	}
	if v.far {
		description += " on " + v.name()
	}
	return description
}

func (v *brokerView) mayView(q broker.QueueRef) bool {
	return v.rights.Allows(policy.BrokerView, v.broker.Place(q.Name, q.Address))
}
