package watch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"fletch/broker"
	"fletch/report"
)

// probePatience is how many times poll.silentAfter a probe may be out before a new one takes its place.
const probePatience = 3

// probeLoop asks for the broker's status and the watched queues, in one request a tick.
func (p *Poller) probeLoop(ctx context.Context) {
	ticker := time.NewTicker(p.every.Watched)
	defer ticker.Stop()
	for {
		if errors.Is(p.probe(ctx), broker.ErrFailedOver) {
			_ = p.probe(ctx) // the poller's health has it
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Poller) probe(ctx context.Context) error {
	refs := p.table.refs(p.watched.names())
	silence := report.Errorf(report.NoAnswer, "Broker %q has not answered for more than %s. It may be overloaded, paused or cut off: look at its log.", p.name, p.every.SilentAfter)
	marked := make(chan struct{})
	late := time.AfterFunc(p.every.SilentAfter, func() {
		defer close(marked)
		if p.Health().State != broker.Misconfigured {
			p.fail(broker.Unreachable, silence, broker.Status{})
		}
	})
	timed, cancel := context.WithTimeout(ctx, probePatience*p.every.SilentAfter)
	defer cancel()
	asked := time.Now()
	status, queues, err := p.reader.Probe(timed, refs)
	if !late.Stop() {
		<-marked
	}

	switch problem := report.Coded(err); {
	case ctx.Err() != nil:
	case problem != nil:
		p.fail(broker.StateOf(err), problem, status)
	case err != nil:
		p.fail(broker.Unreachable, silence, status)
	default:
		for _, q := range queues {
			p.table.put(q, asked)
		}
		p.succeed(status)
	}
	return err
}

func (p *Poller) succeed(status broker.Status) {
	p.mu.Lock()
	defer p.changes.Raise()
	defer p.mu.Unlock()
	if p.health.Problem != nil {
		p.log.Info("the broker is active", "version", status.VersionText, "url", p.reader.Node())
		p.health.Unlisted = report.Errorf(report.NoAnswer, "Broker %q has just answered, and its queues are being listed. Try again shortly.", p.name)
		p.health.TopologyUnread = p.health.Unlisted
		wake(p.sweepNow)
		wake(p.scoutNow)
	}
	status.Run = status.Run.After(p.health.Run)
	p.health.State, p.health.Problem, p.health.Status = broker.Active, nil, status
}

func wake(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

func (p *Poller) fail(state broker.State, problem *report.Error, status broker.Status) {
	p.mu.Lock()
	defer p.changes.Raise()
	defer p.mu.Unlock()
	if last := p.health.Problem; last == nil || last.Message != problem.Message {
		p.log.Warn("the broker cannot be used", "state", state, "problem", problem.Message)
	}
	if status.VersionText == "" {
		status = broker.Status{Version: p.health.Version, VersionText: p.health.VersionText}
	}
	status.NodeID = cmp.Or(status.NodeID, p.health.NodeID)
	p.health = Health{
		State: state, Problem: problem, Status: status, Unlisted: problem,
		Topology: p.health.Topology, TopologyUnread: problem, Links: p.health.Links,
	}
	p.stopSweep()
	p.reader.GiveUp(problem)
	p.table.markStale()
	p.markPolled()
}
