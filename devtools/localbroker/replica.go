package localbroker

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
)

// StartReplicated starts a primary and a backup that replicates it, each in a folder of
// its own under Options.Dir. It does not wait until they are in step. The primary does
// not look for an active node when it starts, so after a failover its Restart leaves two.
func StartReplicated(ctx context.Context, opts Options) (primary, backup *Broker, err error) {
	free, err := ports{}.choose()
	if err != nil {
		return nil, nil, err
	}
	messaging := [2]int{free.management, free.messaging}
	var pair Cluster
	var failures [2]error
	var starting sync.WaitGroup
	for i, role := range []string{"primary", "backup"} {
		node := opts
		node.Dir, node.Backup = filepath.Join(opts.Dir, role), role == "backup"
		node.ManagementPort, node.MessagingPort = 0, messaging[i]
		node.XML += clusterXML(messaging[i], messaging[1-i], []ClusterConnection{{Name: "pair", Balancing: "ON_DEMAND"}})
		node.XML += "<ha-policy><replication><" + role + "/></replication></ha-policy>"
		starting.Go(func() { pair.Nodes[i], failures[i] = Start(ctx, node) })
	}
	starting.Wait()
	if err := errors.Join(failures[:]...); err != nil {
		pair.Stop()
		return nil, nil, err
	}
	return pair.Nodes[0], pair.Nodes[1], nil
}
