package gate

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// Masks returns how a broker's masking rules stand to a caller with these rights.
func (g *Gate) Masks(rights *policy.Rights, b *Broker) mask.View {
	return g.masks.View(rights, b.Environment.Name, b.Name)
}

// RulesOn returns a broker's rules, and for a name that is no broker's all of them.
func (g *Gate) RulesOn(brokerName string) mask.Rules {
	b := g.Broker(brokerName)
	return g.masks.All().Where(func(r *mask.Rule) bool { return b == nil || r.On(b.Environment.Name, b.Name) })
}

// Blank returns a selector as the trail and a bulk action may keep it.
func (g *Gate) Blank(brokerName, text string) string { return g.RulesOn(brokerName).Blank(text) }

// ShownFilter returns a queue's or divert's filter without values that are hidden from the caller, or nil for none.
func (g *Gate) ShownFilter(c policy.Caller, b *Broker, filter string) (*string, error) {
	if filter == "" {
		return nil, nil
	}
	rights, err := g.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	return new(g.Masks(rights, b).Binding().Blank(filter)), nil
}

// NewCargo is route.NewMessage for this caller.
func (w *Write) NewCargo(m broker.Message, routingType broker.RoutingType) route.Cargo {
	return w.withoutHiddenFilters(route.NewMessage(m, routingType))
}

// withoutHiddenFilters keeps new cargo from trying a filter whose values are
// hidden from the caller: a dry run would tell whether they have guessed one.
func (w *Write) withoutHiddenFilters(cargo route.Cargo) route.Cargo {
	bound := w.Masks.Binding()
	for _, other := range w.gate.estate().brokers {
		if other != w.Broker && slices.Contains(w.Broker.Poller.Health().Nodes, other.Poller.Health().NodeID) {
			bound = bound.With(w.gate.Masks(w.Rights, other).Binding())
		}
	}
	meets, told := cargo.Some, false
	cargo.Some = func(condition selector.Selector) (bool, error) {
		if filter := condition.Filter(); bound.Blank(filter) == filter {
			return meets(condition)
		}
		if !told {
			told = true
			w.Notify(report.Infof("FILTER_MASKED",
				"A filter on the way has a value that masking hides from you, so this does not say whether the message passes it."))
		}
		return false, route.ErrCannotTell
	}
	return cargo
}

// CheckStaysCovered refuses to take messages out from under rules that bind the caller.
func (w *Write) CheckStaysCovered(bound mask.Rules) error {
	if len(bound) == 0 {
		return nil
	}
	w.Involve(bound.Names()...)
	return bound.Refusal("hides part of such messages from you, so you cannot take them out from under it, whatever the destination", "Ask")
}

// LeftOutNotice says that a selector does not see the messages that these rules mask.
func LeftOutNotice(rules mask.Rules) report.Notice {
	return report.Warnf("MASKED_LEFT_OUT",
		"This reads something that masking hides from you (%s), so it leaves out any message whose origin or own address is covered by that. All others are in, with an origin or without.", rules.Describe())
}

// masksFor returns the view in which to show what these rules bind. It has no hashes for a caller who could test guesses at them.
func (r *MaskedRead) masksFor(ctx context.Context, bound mask.Rules) mask.View {
	mayGuess := func(b *Broker) bool { return r.mayGuessOn(ctx, b) }
	if slices.ContainsFunc(bound, (*mask.Rule).Hashes) && slices.ContainsFunc(r.gate.estate().brokers, mayGuess) {
		return r.masks.Unhashed()
	}
	return r.masks
}

// mayGuessOn reports whether the caller could have values of their choice hashed
// on a broker. One key serves every rule, so any hashed queue would do.
func (r *MaskedRead) mayGuessOn(ctx context.Context, b *Broker) bool {
	hashing := r.gate.Masks(r.rights, b).Rules.Where((*mask.Rule).Hashes)
	nodes := b.Poller.Health().Nodes
	return len(hashing) > 0 && slices.ContainsFunc(r.gate.estate().brokers, func(from *Broker) bool {
		// What is sent to a peer is balanced onto queues of the same addresses here.
		feeds := from == b || len(nodes) > 1 && slices.Contains(nodes, from.Poller.Health().NodeID)
		return feeds && reachesAny(ctx, from.Granted(r.rights, policy.MessagesWrite), b, hashing)
	})
}

// reachesAny reports whether what is sent to these queues can come under one of a broker's rules.
func reachesAny(ctx context.Context, writable policy.Queues, b *Broker, hashing mask.Rules) bool {
	if !writable.Any() {
		return false
	}
	if slices.ContainsFunc(hashing, func(rule *mask.Rule) bool { return rule.Overlaps(writable) }) {
		return true
	}
	routes, err := b.Routes(ctx)
	reached := routes.From(func(q broker.QueueRef) bool { return writable.Has(q.Name, q.Address) })
	return err != nil || slices.ContainsFunc(hashing, func(rule *mask.Rule) bool { return slices.ContainsFunc(reached, rule.Matches) })
}
