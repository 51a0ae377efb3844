package localbroker

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

const brokerName = "local"

// ErrNoQueue is wrapped by QueueMBean and Depth when the queue does not exist.
var ErrNoQueue = errors.New("no such queue")

var objectNameEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, "\n", `\n`)

// BrokerMBean returns the broker's object name.
func (b *Broker) BrokerMBean() string {
	return "org.apache.activemq.artemis:broker=" + quote(brokerName)
}

// AddressMBean returns the object name that an address has, if it exists.
func (b *Broker) AddressMBean(address string) string {
	return b.BrokerMBean() + ",component=addresses,address=" + quote(address)
}

// QueueMBean asks the broker for a queue's object name, which also holds the
// queue's address and routing type.
func (b *Broker) QueueMBean(ctx context.Context, queue string) (string, error) {
	pattern := b.BrokerMBean() + ",component=addresses,address=*,subcomponent=queues,routing-type=*,queue=" + quote(queue)
	var names []string
	if err := b.jolokia(ctx, map[string]any{"type": "search", "mbean": pattern}, &names); err != nil {
		return "", fmt.Errorf("find queue %q: %w", queue, err)
	}
	if len(names) == 0 {
		return "", fmt.Errorf("find queue %q: %w", queue, ErrNoQueue)
	}
	return names[0], nil
}

// quote makes any text a literal value in an object name.
func quote(value string) string {
	return `"` + objectNameEscapes.Replace(value) + `"`
}
