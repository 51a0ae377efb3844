package ops

import (
	"context"

	"fletch/broker"
	"fletch/policy"
)

// Producer is a client that sends to an address. What the broker does not say is nil.
type Producer struct {
	ConnectionID, ClientID, User, Protocol, RemoteAddress *string
	Sent                                                  int64
}

// Producers lists the clients that are attached to the address to send, oldest first.
func (s *Service) Producers(ctx context.Context, c policy.Caller, a *Address) ([]Producer, error) {
	reader, err := s.readAddress(c, a)
	if err != nil {
		return nil, err
	}
	found, err := reader.Producers(broker.ForRow(ctx, a.list), a.Name)
	if err != nil {
		return nil, err
	}
	producers := make([]Producer, len(found))
	for i, one := range found {
		producers[i] = Producer{
			ConnectionID: said(one.ConnectionID), ClientID: said(one.ClientID), User: said(one.User),
			Protocol: said(one.Protocol), RemoteAddress: said(one.RemoteAddress), Sent: one.Sent,
		}
	}
	return counted(ctx, producers)
}
