package broker

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"
)

// Outgoing is a message to publish.
type Outgoing struct {
	// Bytes, if not nil, makes a bytes message. Otherwise it is Text.
	Text    string
	Bytes   []byte
	Durable bool
	// Properties holds strings, booleans, bytes, and Go's signed and floating-point numbers of fixed size.
	Properties map[string]any
	// RoutingType limits the message to queues of that type. Set it only where
	// the address has such a queue, or the broker may create one.
	RoutingType RoutingType

	// Management can give a message none of these, only String properties, and priority 0.
	Priority   *int
	TimeToLive time.Duration
	DeliverAt  time.Time
}

// Publish hands a message to an address through management, and returns the id that the broker
// gave it. The broker answers the same whether or not any queue takes the
// message, and before it is on one.
func (w *Writer) Publish(ctx context.Context, address string, m Outgoing) (int64, error) {
	id, err := w.identify(ctx)
	if err != nil {
		return 0, err
	}
	headers := map[string]any{}
	maps.Copy(headers, m.Properties)
	if m.RoutingType != "" {
		headers[routingTypeProperty] = routingTypeNumbers[m.RoutingType]
	}
	kind, body := textTypeNumber, m.Text
	if m.Bytes != nil {
		kind, body = bytesTypeNumber, base64.StdEncoding.EncodeToString(m.Bytes)
	}
	// The call signs in again, as a producer. With nulls it takes the identity
	// of the HTTP request, which only the console passes on.
	var user, password any
	if as := w.c.access(); as.Username != "" {
		user, password = as.Username, as.Password.Reveal()
	}
	const withUserID = true
	var messageID looseNumber
	err = w.lockedWrite(ctx, id.address(address).operation("sendMessage(Map,int,String,boolean,String,String,boolean)",
		&messageID, headers, kind, body, m.Durable, user, password, withUserID))
	return int64(messageID), err
}

// Reserved reports whether a property is the broker's own. Management would let
// a sender forge any of them, the origin included.
func Reserved(name string) bool {
	if name == DuplicateProperty || name == LastValueProperty {
		return false
	}
	// Other protocols' clients, and the broker on their behalf, read the last four back into the first.
	return slices.ContainsFunc([]string{"_AMQ", "__AMQ", "__HDR_", "_HQ", "JMS_AMQP", "x-opt-ORIG"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
