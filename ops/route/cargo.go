package route

import (
	"errors"

	"fletch/broker"
	"fletch/record"
	"fletch/selector"
)

// Cargo is what is sent: one message, or every match of a selector.
type Cargo struct {
	// From is the queue that it leaves, and Address where it had been sent to. A new message has neither.
	From    broker.QueueRef
	Address string
	// Count is the most messages that there can be, and BytesEach about the size of one.
	Count, BytesEach int64
	Durable          bool
	// Part, if set, narrows it to the messages that match.
	Part selector.Selector
	// Message is set when there is just one.
	Message *broker.Message
	// Some says whether any of the messages meets a condition, or answers ErrCannotTell.
	// It is nil if no condition can be tested, as on scheduled messages.
	Some func(selector.Selector) (bool, error)

	// RoutingType is that of a new message that may enter only queues of one type.
	RoutingType broker.RoutingType
	// Replaces is the message that a new one stands in for, and the queue where that is.
	Replaces   *broker.Message
	ReplacesIn broker.QueueRef
}

// ErrCannotTell is the answer of Cargo.Some to a condition that it cannot test.
var ErrCannotTell = errors.New("the condition cannot be tested")

// NewMessage is the cargo of a message that the broker does not have yet.
func NewMessage(m broker.Message, routingType broker.RoutingType) Cargo {
	return Cargo{
		Count: 1, Durable: m.Durable, Message: &m, RoutingType: routingType,
		Some: func(condition selector.Selector) (bool, error) {
			matches, certain := condition.Matches(m.SelectorValue)
			if !certain {
				return false, ErrCannotTell
			}
			return matches, nil
		},
	}
}

// Records is the cargo of records that are to be sent to a target.
func Records(to broker.Target, records []record.Message) Cargo {
	cargo := Cargo{Count: int64(len(records)), RoutingType: to.RoutingType}
	for _, r := range records {
		cargo.Durable = cargo.Durable || r.Durable
		cargo.BytesEach += int64(r.Size())
	}
	cargo.BytesEach /= max(1, cargo.Count)
	if len(records) == 1 {
		cargo.Message = new(to.Preview(records[0]).Message)
	}
	cargo.Some = func(condition selector.Selector) (bool, error) {
		var doubt error
		for _, r := range records {
			matches, certain := condition.Matches(to.Preview(r).SelectorValue)
			if matches && certain {
				return true, nil
			}
			if !certain {
				doubt = ErrCannotTell
			}
		}
		return false, doubt
	}
	return cargo
}

func (c Cargo) isNew() bool { return c.From == broker.QueueRef{} }

// rewritten is what the broker changes in a message that it takes out of a queue.
func (c Cargo) rewritten() map[string]any {
	if c.isNew() {
		return map[string]any{}
	}
	changed := map[string]any{
		broker.OriginalAddressProperty: c.Address,
		broker.OriginalQueueProperty:   c.From.Name,
		broker.ExpirationHeader:        int64(0),
	}
	if c.Message != nil {
		changed[broker.OriginalIDProperty] = c.Message.ID
	}
	return changed
}

// admits selects what may enter queues of a type, before any divert has changed that.
func (c Cargo) admits(queues broker.RoutingType) selector.Selector {
	if c.RoutingType == "" || c.RoutingType == queues {
		return selector.Selector{}
	}
	return selector.Or()
}
