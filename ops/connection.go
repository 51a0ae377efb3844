package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
)

// ClientConnection is one connection of a broker. What the broker does not say is nil.
type ClientConnection struct {
	ID, ConnectionID                        string
	ClientID, User, Protocol, RemoteAddress *string
	CreatedAt                               time.Time
}

// ClientConnectionList is one page of a broker's connections.
type ClientConnectionList struct {
	Nodes      []*ClientConnection
	TotalCount int
}

// Connections lists, oldest first, the connections whose user and client id match two patterns. An empty one matches all.
func (s *Service) Connections(ctx context.Context, c policy.Caller, b *Broker, user, clientID string, first, offset int) (*ClientConnectionList, error) {
	reader, err := s.gate.Read(c, b.broker, b.broker.Place("", ""), policy.BrokerView)
	if err != nil {
		return nil, err
	}
	all, err := reader.ClientConnections(broker.ForRow(ctx, nil))
	if err != nil {
		return nil, err
	}
	users, clientIDs := pattern.Compile(cmp.Or(user, "*")), pattern.Compile(cmp.Or(clientID, "*"))
	all = slices.DeleteFunc(all, func(one broker.ClientConnection) bool {
		return !slices.ContainsFunc(one.Users(), users.Match) || !clientIDs.Match(one.ClientID)
	})
	page, err := window(all, first, offset, s.limits.Queues)
	if err != nil {
		return nil, err
	}
	nodes := make([]*ClientConnection, len(page))
	for i, one := range page {
		nodes[i] = &ClientConnection{
			ID: globalID("connection", b.Name, one.ID), ConnectionID: one.ID, ClientID: said(one.ClientID), User: said(one.User),
			Protocol: said(one.Protocol), RemoteAddress: said(one.RemoteAddress), CreatedAt: one.CreatedAt,
		}
	}
	nodes, err = counted(ctx, nodes)
	return &ClientConnectionList{Nodes: nodes, TotalCount: len(all)}, err
}
