package broker

import (
	"context"
	"slices"
	"strconv"
	"time"

	"fletch/report"
)

const (
	// departureWait is how long the consumers that a close should end are watched, and departurePoll how often.
	departureWait = 3 * time.Second
	departurePoll = 50 * time.Millisecond
)

// ClosesSingly reports whether the broker can close this consumer and nothing else. Under OpenWire and
// STOMP it ends the whole connection, and under MQTT it leaves what is in flight where it is.
func (c Consumer) ClosesSingly() bool {
	return c.Protocol == coreProtocol || c.Protocol == amqpProtocol
}

// GivesBack is how many messages return to the queue when it is closed. Those
// in an open transaction are not among its InFlight, and return only with the connection.
func (c Consumer) GivesBack(withConnection bool) int64 {
	if withConnection {
		return c.InFlight + c.Uncommitted
	}
	return c.InFlight
}

// Unsubscribes reports whether a broker of this version may delete the queue when it closes this consumer singly.
// It takes the client's answer to that for the wish to end a durable subscription.
func (c Consumer) Unsubscribes(q Queue, v Version) bool {
	return v.Before(SinceLastingSubscription) && c.Protocol == amqpProtocol && q.RoutingType == Multicast && q.Durable
}

// HasRenumbered reports whether the broker has lost its journal since it was first
// probed, and so gives consumers' numbers again. The node id is kept with the journal.
func (r *Reader) HasRenumbered(ctx context.Context) (bool, error) {
	status, _, err := r.c.probe(ctx, nil)
	if err != nil {
		return false, err
	}
	first := r.c.firstNodeID.Load()
	return first == nil || *first != status.NodeID, nil
}

// CloseConsumer closes a consumer of the queue, and returns once it has gone. The call names its
// session too, so it can reach no other. The broker only asks a core client to close it.
func (t *Turn) CloseConsumer(ctx context.Context, q QueueRef, c Consumer) error {
	if err := t.closeClient(ctx, "consumer", "closeConsumerWithID(String,String)", c.inSession.SessionID, strconv.FormatInt(c.Number, 10)); err != nil {
		return err
	}
	list := func() ([]Consumer, error) { return t.Reader.Consumers(ctx, q) }
	if awaitDeparture(list, func(other Consumer) bool { return other.ID() == c.ID() }) {
		return nil
	}
	return report.Errorf(report.NoAnswer,
		"The broker has asked the client to close this consumer, and it has not been seen to. A client that hangs in a listener "+
			"takes 30 seconds, and a frozen one never does. Look at `consumers` again, and if it stays use connectionClose.")
}

// CloseConnection closes a connection, and returns once its consumers have gone.
func (t *Turn) CloseConnection(ctx context.Context, connectionID string) error {
	if err := t.closeClient(ctx, "connection", "closeConnectionWithID(String)", connectionID); err != nil {
		return err
	}
	list := func() ([]Consumer, error) { return t.Reader.AllConsumers(ctx) }
	if awaitDeparture(list, func(c Consumer) bool { return c.ConnectionID == connectionID }) {
		return nil
	}
	return report.Errorf(report.NoAnswer,
		"The broker has closed the connection, but its consumers have not been seen to go. Look at `consumers`, and at the broker's log.")
}

func (t *Turn) closeClient(ctx context.Context, kind, signature string, args ...any) error {
	id, err := t.Writer.identify(ctx)
	if err != nil {
		return err
	}
	var found bool
	if err := t.Writer.lockedWrite(ctx, id.server.operation(signature, &found, args...)); err != nil {
		return err
	}
	if !found {
		return report.Errorf(report.NotFound, "The %s has just left by itself, so nothing was closed.", kind)
	}
	return nil
}

// awaitDeparture reports whether the consumers that are to leave were seen to have left. A queue may go with them.
func awaitDeparture(list func() ([]Consumer, error), leaving func(Consumer) bool) bool {
	for deadline := time.Now().Add(departureWait); time.Now().Before(deadline); time.Sleep(departurePoll) {
		consumers, err := list()
		if report.Is(err, report.NotFound) || err == nil && !slices.ContainsFunc(consumers, leaving) {
			return true
		}
	}
	return false
}
