package broker

import (
	"context"
	"fmt"
	"strings"
	"time"

	"fletch/report"
)

// ActiveNode is a process that was seen active. The zero ActiveNode is none.
type ActiveNode struct {
	// Broker is the configured broker whose url or backupUrl this is.
	Broker, URL string
	Run
}

func (n ActiveNode) String() string { return fmt.Sprintf("broker %q at %s", n.Broker, n.URL) }

// HasBackup reports whether the broker is configured with a second node.
func (r *Reader) HasBackup() bool { return len(r.c.nodes) > 1 }

// OtherNode makes one read of the node that calls do not go to, and returns it if it says that it is active.
func (r *Reader) OtherNode(ctx context.Context) ActiveNode {
	id := r.c.identity.Load()
	if id == nil || !r.HasBackup() {
		return ActiveNode{}
	}
	other := r.c.nodes[0]
	if other == r.c.node() {
		other = r.c.nodes[1]
	}
	// Its MBean may have another name, but hardly another domain.
	domain, _, _ := strings.Cut(id.server.name, ":")
	var servers map[string]struct {
		Active bool
		runAttributes
	}
	read := mbean{domain + ":broker=*", errNoMBean}.attributes(&servers, append([]string{"Active"}, runAttributeNames...)...)
	asked := time.Now()
	if other.scout.c.poll(ctx, read) != nil {
		return ActiveNode{}
	}
	for _, server := range servers {
		if server.Active {
			return ActiveNode{Broker: r.c.Name, URL: other.url, Run: server.run(asked, time.Now())}
		}
	}
	return ActiveNode{}
}

// SplitBrain is the problem of a node that has a rival, which is given in words.
func SplitBrain(own ActiveNode, rival string) *report.Error {
	return report.Errorf(report.Conflict,
		"Two nodes are active with the node id %s: %s, and %s. Each delivers its own copy of the messages, so fletch changes nothing on either. "+
			"Stop the one whose data you can spare, and start it again as the backup; check-for-active-server on the primary prevents this. "+
			"If one is only a copy of the other's data folder, stop it and delete its server.lock, which holds the id.",
		own.NodeID, own, rival)
}
