package ops

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/policy"
)

// Consumer is a broker's consumer as one caller may see it. What the broker does not say is nil.
type Consumer struct {
	ID                                                    string
	ConsumerID                                            int64
	ConnectionID, ClientID, User, Protocol, RemoteAddress *string
	Filter                                                *string
	CreatedAt, LastDeliveredAt, LastAcknowledgedAt        time.Time
	InFlight                                              int64
	Stalled                                               bool
}

// Consumers lists the clients that take messages from the queue.
func (s *Service) Consumers(ctx context.Context, c policy.Caller, q *Queue) ([]Consumer, error) {
	reader, err := s.gate.Read(c, q.broker, q.place(), policy.BrokerView)
	if err != nil {
		return nil, err
	}
	found, err := reader.Consumers(broker.ForRow(ctx, q.list), q.Stats.QueueRef)
	if err != nil {
		return nil, err
	}
	consumers := make([]Consumer, len(found))
	for i, one := range found {
		filter, err := s.gate.ShownFilter(c, q.broker, one.Filter)
		if err != nil {
			return nil, err
		}
		consumers[i] = Consumer{
			ID: one.ID(), ConsumerID: one.Number, ConnectionID: said(one.ConnectionID), ClientID: said(one.ClientID),
			User: said(one.User), Protocol: said(one.Protocol), RemoteAddress: said(one.RemoteAddress), Filter: filter,
			CreatedAt: one.CreatedAt, LastDeliveredAt: one.LastDeliveredAt, LastAcknowledgedAt: one.LastAcknowledgedAt,
			InFlight: one.InFlight, Stalled: one.Stalled(s.stalledAfter),
		}
	}
	return consumers, nil
}

// said is nil for what the broker has left empty.
func said(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
