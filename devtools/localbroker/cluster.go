package localbroker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// ClusterConnection balances the addresses that begin with a prefix.
type ClusterConnection struct {
	Name string
	// Prefix is empty for every address. Those of two connections must not overlap.
	Prefix string
	// Balancing is ON_DEMAND, STRICT, OFF or OFF_WITH_REDISTRIBUTION.
	Balancing string
}

// Cluster is two brokers that know each other by static connectors.
type Cluster struct {
	Nodes [2]*Broker

	connections []ClusterConnection
}

// StartCluster starts two nodes with these options, each in a folder of its own
// under Options.Dir and on free ports, and waits until they are linked.
func StartCluster(ctx context.Context, opts Options, connections ...ClusterConnection) (*Cluster, error) {
	free, err := ports{}.choose()
	if err != nil {
		return nil, err
	}
	messaging := [2]int{free.management, free.messaging}
	c := &Cluster{connections: connections}
	var failures [2]error
	var starting sync.WaitGroup
	for i := range c.Nodes {
		node := opts
		node.Dir = filepath.Join(opts.Dir, fmt.Sprint("node", i))
		node.ManagementPort, node.MessagingPort = 0, messaging[i]
		node.XML += clusterXML(messaging[i], messaging[1-i], connections)
		starting.Go(func() { c.Nodes[i], failures[i] = Start(ctx, node) })
	}
	starting.Wait()
	err = errors.Join(failures[:]...)
	if err == nil {
		err = c.AwaitLinks(ctx)
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func clusterXML(own, peer int, connections []ClusterConnection) string {
	var xml strings.Builder
	fmt.Fprintf(&xml, `
    <connectors>
      <connector name="own">tcp://%s</connector>
      <connector name="peer">tcp://%s</connector>
    </connectors>
    <cluster-connections>`, loopback(own), loopback(peer))
	for _, c := range connections {
		fmt.Fprintf(&xml, `
      <cluster-connection name=%q>
        <address>%s</address>
        <connector-ref>own</connector-ref>
        <retry-interval>100</retry-interval>
        <message-load-balancing>%s</message-load-balancing>
        <max-hops>1</max-hops>
        <static-connectors><connector-ref>peer</connector-ref></static-connectors>
      </cluster-connection>`, c.Name, c.Prefix, c.Balancing)
	}
	return xml.String() + "\n    </cluster-connections>"
}

// Stop stops both nodes.
func (c *Cluster) Stop() {
	for _, node := range c.Nodes {
		if node != nil {
			node.Stop()
		}
	}
}

// AwaitLinks waits until every link is up in both directions, as after a node's Restart.
func (c *Cluster) AwaitLinks(ctx context.Context) error {
	for _, node := range c.Nodes {
		for _, connection := range c.connections {
			err := await(ctx, "the link "+connection.Name, func() bool { return node.linked(ctx, connection.Name) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Broker) linked(ctx context.Context, connection string) bool {
	if !b.AtLeast("2.34.0") { // it hides its store-and-forward queues
		var nodes map[string]string
		mbean := b.BrokerMBean() + ",component=cluster-connections,name=" + quote(connection)
		return b.Read(ctx, mbean, "Nodes", &nodes) == nil && len(nodes) > 0
	}
	queue, err := b.StoreAndForwardQueue(ctx, connection)
	if err != nil {
		return false
	}
	mbean, err := b.QueueMBean(ctx, queue)
	var consumers int
	return err == nil && b.Read(ctx, mbean, "ConsumerCount", &consumers) == nil && consumers > 0
}

// StoreAndForwardQueue names the queue in which a node keeps what a cluster connection has yet to take to its peer.
func (b *Broker) StoreAndForwardQueue(ctx context.Context, connection string) (string, error) {
	var names []string
	if err := b.Read(ctx, b.BrokerMBean(), "QueueNames", &names); err != nil {
		return "", err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "$.artemis.internal.sf."+connection+".") {
			return name, nil
		}
	}
	return "", fmt.Errorf("the cluster connection %q has no store-and-forward queue", connection)
}

// AwaitRemoteQueue waits until a node knows of its peer's queue on an address, which the node must have too.
func (b *Broker) AwaitRemoteQueue(ctx context.Context, address, queue string) error {
	return await(ctx, "the peer's queue "+queue, func() bool {
		var names []string
		_ = b.Read(ctx, b.AddressMBean(address), "RemoteQueueNames", &names) // it is asked again
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, queue) })
	})
}

// Kill ends the broker as a crash would, with no word to its peers or clients. Restart starts it again.
func (b *Broker) Kill() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil {
		b.server.kill()
		b.server = nil
	}
	b.stop()
}

func await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for !done() {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		}
	}
	return nil
}
