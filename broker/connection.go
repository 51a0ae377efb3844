package broker

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

const coreProtocol = "CORE"

// ClientConnection is one connection that a broker has. What the broker does not say is empty.
type ClientConnection struct {
	// ID is drawn at random, so a restart of the broker does not give it to another.
	ID                                      string
	ClientID, User, Protocol, RemoteAddress string
	CreatedAt                               time.Time
	Sessions                                int
}

// Users lists each name in User, and User itself, since one name can hold commas.
func (c ClientConnection) Users() []string { return append(strings.Split(c.User, ","), c.User) }

// describedSession is a row of listSessions, which alone ties a user or a producer to its connection.
type describedSession struct {
	ID, ConnectionID string
	describedClient
}

// ClientConnections lists them all, oldest first, in one request that takes no lock.
func (r *Reader) ClientConnections(ctx context.Context) ([]ClientConnection, error) {
	all, err := onceForRows(ctx, r.c, "connections", r.clientConnections)
	return slices.Clone(all), err
}

func (r *Reader) clientConnections(ctx context.Context) ([]ClientConnection, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var described []struct {
		ConnectionID string
		describedClient
	}
	var sessions []describedSession
	var opened []struct { // the only list with a time that can be read
		ConnectionID string
		CreationTime int64
	}
	err = r.c.readClients(ctx,
		id.listClients("listConnections(String,int,int)", &described, everyRow),
		id.listClients("listSessions(String,int,int)", &sessions, everyRow),
		id.server.operation("listConnectionsAsJSON()", &jsonText{&opened}))
	if err != nil {
		return nil, err
	}
	openedAt := map[string]time.Time{}
	for _, row := range opened {
		openedAt[row.ConnectionID] = epochMillis(row.CreationTime)
	}
	sessionsOf := groupBy(sessions, func(s describedSession) string { return s.ConnectionID })
	var connections []ClientConnection
	for _, d := range described {
		createdAt, stillOpen := openedAt[d.ConnectionID]
		if !stillOpen {
			continue
		}
		own := sessionsOf[d.ConnectionID]
		connections = append(connections, ClientConnection{
			ID: d.ConnectionID, ClientID: d.clientID(), User: usersOf(own), Protocol: d.Protocol, RemoteAddress: d.RemoteAddress,
			CreatedAt: createdAt, Sessions: len(own),
		})
	}
	slices.SortFunc(connections, func(a, b ClientConnection) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return connections, nil
}

// usersOf puts commas between several: each session of a core connection signs in by itself.
func usersOf(sessions []describedSession) string {
	var users []string
	for _, s := range sessions {
		if s.user() != "" {
			users = append(users, s.user())
		}
	}
	slices.Sort(users)
	return strings.Join(slices.Compact(users), ",")
}

// notificationQueue matches the queue from which a cluster peer takes this node's news.
var notificationQueue = regexp.MustCompile(`^notif\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.`)

// IsBrokersOwn reports whether this consumer is a cluster peer or a mirror at work, and no application.
func (c Consumer) IsBrokersOwn() bool {
	return notificationQueue.MatchString(c.Queue) || QueueRef{Name: c.Queue, Address: c.Queue}.IsLink()
}

// MayBeClusterControl reports whether it looks like those over which nodes follow
// the topology, vote and replicate. The broker does not mark them, but they have no session.
func (c ClientConnection) MayBeClusterControl() bool {
	return c.Protocol == coreProtocol && c.Sessions == 0
}
