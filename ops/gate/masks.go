package gate

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

// Masks returns how a broker's masking rules stand to a caller with these rights.
func (g *Gate) Masks(rights *policy.Rights, b *Broker) mask.View {
	return g.masks.View(rights, b.Environment.Name, b.Name)
}

// masksIn completes a view for one queue. The broker is asked only about one that can hold other addresses' messages.
func (g *Gate) masksIn(ctx context.Context, masks mask.View, b *Broker, q broker.Queue) (mask.View, error) {
	if !masks.Needs(q) {
		return masks, nil
	}
	known, err := b.conn.Reader.Directory(ctx)
	if err != nil {
		return masks, err
	}
	known.Queues = append(known.Queues, g.queuesBeside(b)...)
	return masks.In(q, known), nil
}

// queuesBeside lists the queues that were last seen on the brokers of a broker's environment, be they up or down.
func (g *Gate) queuesBeside(b *Broker) (queues []broker.QueueRef) {
	for _, other := range g.brokers {
		if other.Environment.Name != b.Environment.Name {
			continue
		}
		for _, sample := range other.Poller.Samples() {
			queues = append(queues, sample.QueueRef)
		}
	}
	return queues
}

// SetQueue gives a write a new reading of its queue, and the masks as they stand there.
func (w *Write) SetQueue(ctx context.Context, q broker.Queue) (err error) {
	w.Queue = q
	w.Masks, err = w.gate.masksIn(ctx, w.Masks, w.Broker, q)
	return err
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
	if slices.ContainsFunc(bound, (*mask.Rule).Hashes) && slices.ContainsFunc(r.gate.brokers, mayGuess) {
		return r.masks.Unhashed()
	}
	return r.masks
}

// mayGuessOn reports whether the caller could have values of their choice hashed
// on a broker. One key serves every rule, so any hashed queue would do.
func (r *MaskedRead) mayGuessOn(ctx context.Context, b *Broker) bool {
	hashing := r.gate.Masks(r.rights, b).Rules.Where((*mask.Rule).Hashes)
	nodes := b.Poller.Health().Nodes
	return len(hashing) > 0 && slices.ContainsFunc(r.gate.brokers, func(from *Broker) bool {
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
