package broker

import (
	"cmp"
	"context"
	"slices"
)

// Producer is a client that sends to an address. What the broker does not say is empty.
type Producer struct {
	ConnectionID, ClientID, User, Protocol, RemoteAddress string
	Sent                                                  int64
}

// Producers lists those that are attached to an address or to one of its queues, oldest first.
// One that names an address only in each message is attached to none. It takes no lock.
func (r *Reader) Producers(ctx context.Context, address string) ([]Producer, error) {
	byAddress, err := onceForRows(ctx, r.c, "producers", r.producers)
	return slices.Clone(byAddress[address]), err
}

func (r *Reader) producers(ctx context.Context) (map[string][]Producer, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	type describedProducer struct {
		ID, MsgSent looseNumber
		Address     string
		describedClient
	}
	var described []describedProducer
	var sessions []describedSession
	err = r.c.readClients(ctx,
		id.listClients("listProducers(String,int,int)", &described, everyRow),
		id.listClients("listSessions(String,int,int)", &sessions, everyRow))
	if err != nil {
		return nil, err
	}
	connectionOf := map[string]string{}
	for _, s := range sessions {
		connectionOf[s.ID] = s.ConnectionID
	}
	slices.SortFunc(described, func(a, b describedProducer) int { return cmp.Compare(a.ID, b.ID) })
	byAddress := map[string][]Producer{}
	for _, d := range described {
		address := BareAddress(d.Address)
		byAddress[address] = append(byAddress[address], Producer{
			ConnectionID: connectionOf[d.Session], ClientID: d.clientID(), User: d.user(),
			Protocol: d.Protocol, RemoteAddress: d.RemoteAddress, Sent: int64(d.MsgSent),
		})
	}
	return byAddress, nil
}
