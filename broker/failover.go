package broker

import (
	"context"

	"fletch/config"
)

// node is the primary or the backup of a broker. Only one is active at a time.
type node struct {
	url, amqp string
	// scout asks it whether it is active while calls go to the other. It is nil for a broker with one node.
	scout *Reader
}

// node returns the node that calls go to.
func (c *client) node() *node { return c.inUse.Load() }

func (c *client) connectNodes(b config.Broker, limits config.Limits) error {
	c.nodes = []*node{{url: b.URL, amqp: b.AMQP}}
	if b.BackupURL != "" {
		c.nodes = append(c.nodes, &node{url: b.BackupURL, amqp: b.BackupAMQP})
		for _, n := range c.nodes {
			b.URL, b.BackupURL = n.url, ""
			scout, err := Connect(b, limits)
			if err != nil {
				return err
			}
			n.scout = scout.Reader
		}
	}
	c.inUse.Store(c.nodes[0])
	return nil
}

// failOver turns to the other node if that is active, and reports whether it has.
// Only later calls go there: none that is out, or has failed, is sent again.
func (c *client) failOver() bool {
	for _, other := range c.nodes {
		if other == c.node() {
			continue
		}
		// The probe that has just failed may have used up all its time.
		ctx, cancel := context.WithTimeout(c.life, connectTimeout)
		_, _, err := other.scout.Probe(ctx, nil)
		if cancel(); err == nil {
			c.inUse.Store(other)
			c.identity.Store(nil)
			c.access().consoleLogin.accepted()
			c.amqp.down.Store(nil)
			return true
		}
	}
	return false
}

// Node returns the Jolokia URL that calls go to.
func (r *Reader) Node() string { return r.c.node().url }
