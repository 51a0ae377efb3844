package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fletch/report"
)

// Status is what an active broker says of itself.
type Status struct {
	Version Version
	// VersionText is the version as the broker writes it, with any vendor's suffix.
	VersionText string
	// NodeID is the same for a primary and its backup. It is empty if the broker does not say.
	NodeID string
	// Run is unknown unless the broker is active.
	Run Run
	// These two run from 0 to 1, and are nil where the broker does not measure them.
	AddressMemoryUsage, DiskUsage *float64
	// DiskLimitUsed is the share of max-disk-usage that is used, or 0 with no such limit.
	DiskLimitUsed float64
}

// Probe reads the broker's status, and the given queues, in one request that
// takes no lock. It leaves out the queues that are gone. It fails unless the
// broker is active, and StateOf then gives the broker's state.
//
// If the other node has become the active one, calls go there from now on. The
// probe still fails, so that nothing from before is taken for fresh.
func (r *Reader) Probe(ctx context.Context, refs []QueueRef) (Status, []Queue, error) {
	status, queues, err := r.c.probe(ctx, refs)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) && r.c.failOver() {
		return status, nil, fmt.Errorf("%w: %w", ErrFailedOver, r.c.problemf(Starting, report.BrokerUnreachable, "has failed over to %s. Try again in a moment.", r.Node()))
	}
	return status, queues, err
}

// Queues reads the given queues in one request, and leaves out those that are
// gone. It fails unless the broker is active.
func (r *Reader) Queues(ctx context.Context, refs []QueueRef) ([]Queue, error) {
	_, queues, err := r.c.probe(ctx, refs)
	return queues, err
}

// CheckActive tells queues that have been deleted from those of a broker that is
// stopping, whose Jolokia goes on answering as if it had none.
func (r *Reader) CheckActive(ctx context.Context) error {
	_, err := r.Queues(ctx, nil)
	return err
}

// ErrFailedOver marks a probe after which another is worth making at once.
var ErrFailedOver = errors.New("the other node is active")

func (c *client) probe(ctx context.Context, refs []QueueRef) (Status, []Queue, error) {
	id, err := c.identify(ctx)
	if err != nil {
		return Status{}, nil, err
	}
	var server serverAttributes
	var more struct {
		usageAttributes
		runAttributes
	}
	moreNames := append([]string{"AddressMemoryUsage", "GlobalMaxSize", "DiskStoreUsage", "MaxDiskUsage"}, runAttributeNames...)
	calls := []*call{server.from(id.server), id.server.attributes(&more, moreNames...).ignoringErrors().mayFail()}
	read := make([]queueAttributes, len(refs))
	for i, ref := range refs {
		calls = append(calls, id.queue(ref).attributes(&read[i], id.queueAttributeNames()...).mayFail())
	}

	asked := time.Now()
	err = c.poll(ctx, calls...)
	if err != nil || !server.Active || server.Version != id.versionText {
		c.identity.Store(nil)
	}
	status := Status{Version: id.version, VersionText: id.versionText, NodeID: more.nodeID()}
	switch {
	case err != nil:
		return Status{}, nil, c.orStarting(err)
	case server.Version != id.versionText:
		return Status{}, nil, c.starting()
	case !server.Active && server.Backup:
		return status, nil, c.problemf(Backup, report.BrokerUnreachable, "is a backup that waits for its primary to fail, and has no queues until then. Give the primary's URL as `url`, and this one as `backupUrl`.")
	case !server.Active:
		return status, nil, c.starting()
	}

	if status.NodeID != "" {
		c.firstNodeID.CompareAndSwap(nil, new(status.NodeID))
	}
	status.AddressMemoryUsage, status.DiskUsage = more.fractions()
	status.DiskLimitUsed = more.limitUsed()
	status.Run = more.run(asked, time.Now())
	var queues []Queue
	for i, one := range calls[2:] {
		if one.err == nil {
			queues = append(queues, read[i].queue(refs[i]))
		}
	}
	return status, queues, nil
}

type usageAttributes struct {
	AddressMemoryUsage, GlobalMaxSize int64
	disk
}

func (u usageAttributes) fractions() (memory, onDisk *float64) {
	if u.GlobalMaxSize > 0 && u.AddressMemoryUsage >= 0 {
		memory = new(min(1, float64(u.AddressMemoryUsage)/float64(u.GlobalMaxSize)))
	}
	// A broker that does not watch its disk says 0 or -1.
	if u.DiskStoreUsage > 0 {
		onDisk = new(min(1, u.DiskStoreUsage))
	}
	return memory, onDisk
}
