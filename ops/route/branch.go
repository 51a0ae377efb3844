package route

import (
	"errors"
	"maps"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// branch is a part of the cargo at one point of its way. Each way of being lost
// becomes a condition, and the cargo is asked whether any message meets it.
type branch struct {
	// route is shared by all branches.
	route *Route
	view  View
	cargo Cargo
	// part selects the messages that have come this way.
	part selector.Selector
	// rewritten holds what the broker has changed in them, by the names that a filter reads.
	rewritten map[string]any
	// admits selects those that may enter queues of a type.
	admits func(broker.RoutingType) selector.Selector
	// diverts lists those that they have passed.
	diverts []broker.Divert
	// firstDivert names the first of those for a sentence.
	firstDivert string
	// via is set once they have left for another node, which is then the view.
	via *Via
	// parks is set for the one way that is meant to end in a bin.
	parks bool
}

// where returns the branch of the messages that meet a condition.
func (b *branch) where(condition selector.Selector) *branch {
	next := *b
	next.part = selector.And(b.part, condition).Given(nil)
	next.rewritten = maps.Clone(b.rewritten)
	return &next
}

// whereNot returns the branch of the other messages.
func (b *branch) whereNot(condition selector.Selector) *branch {
	return b.where(selector.Fails(condition))
}

// plainlyEmpty reports whether it takes no question to see that nothing comes this way.
func (b *branch) plainlyEmpty() bool {
	matches, constant := b.part.Constant()
	return constant && !matches
}

// carries reports whether any message comes this way, or answers ErrCannotTell.
func (b *branch) carries() (bool, error) {
	if matches, constant := b.part.Constant(); constant {
		return matches, nil
	}
	if len(b.route.Losses) > 0 && !b.cargo.isNew() {
		return false, nil // one loss refuses it all, and each question costs the broker a scan
	}
	if b.cargo.Some == nil {
		return false, ErrCannotTell
	}
	found, err := b.cargo.Some(b.part)
	if report.Is(err, report.InvalidSelector) {
		return false, ErrCannotTell
	}
	return found, err
}

// lose records a loss, if any message comes this way.
func (b *branch) lose(loss Loss) error {
	found, err := b.carries()
	if errors.Is(err, ErrCannotTell) {
		found, err = true, nil
		// Its sender can look whether a new message has arrived, but cannot bring back one that it has pushed out.
		if !b.cargo.isNew() || loss.Kind == NoRecipient {
			loss = cannotTell
		}
	}
	if found {
		b.route.Losses = append(b.route.Losses, loss)
	}
	return err
}

// noRecipient builds the loss of a message that no queue keeps. It names the first divert that led there.
func (b *branch) noRecipient(format string, args ...any) Loss {
	if len(b.diverts) > 0 {
		format = "%s takes a message, and " + format
		args = append([]any{b.firstDivert}, args...)
	}
	return lost(NoRecipient, format, args...)
}

// filter reads a queue's or divert's filter as it will apply on arrival. One
// that fletch cannot read is a loss of the kind Unknown, and is taken to pass everything.
func (b *branch) filter(text string) selector.Selector {
	stored, err := selector.ParseStored(text)
	if err != nil {
		b.route.Losses = append(b.route.Losses, cannotTell)
		return selector.Selector{}
	}
	return stored.Given(b.rewritten)
}

func (b *branch) arrival(q broker.QueueConfig) Arrival {
	return Arrival{QueueConfig: q, Broker: b.view.Broker(), Via: b.via, Part: b.part, Origin: b.origin(), ReplacesOriginal: b.replacesItsOriginal(q)}
}

// origin is what the messages record by now.
func (b *branch) origin() *broker.Origin {
	address, rewritten := b.rewritten[broker.OriginalAddressProperty].(string)
	if rewritten {
		queue, _ := b.rewritten[broker.OriginalQueueProperty].(string)
		return &broker.Origin{Address: address, Queue: queue}
	}
	if b.cargo.Message != nil {
		return b.cargo.Message.Origin
	}
	return nil
}

func (b *branch) notify(notice report.Notice) {
	if !slices.Contains(b.route.Notices, notice) {
		b.route.Notices = append(b.route.Notices, notice)
	}
}
