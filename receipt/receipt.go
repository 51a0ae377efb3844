// Package receipt checks by the brokers' counters that messages which were sent have
// arrived, and have pushed nothing out. It needs no knowledge of why one might not.
//
// Other producers raise the same counters, so they can hide a loss, but cannot fake one.
package receipt

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/report"
)

const (
	// quiet is how long a shortfall must stop shrinking before it counts. The counters lag.
	quiet = 1500 * time.Millisecond
	// pruning is how long a ring or last-value queue is given to drop what it is going to.
	pruning = 100 * time.Millisecond
	// patience bounds the whole wait.
	patience = 30 * time.Second
)

// Queue is one that a route has named. Its JSON is part of a stored plan.
type Queue struct {
	Broker string          `json:"broker"`
	Ref    broker.QueueRef `json:"ref"`
	// Group is the same for queues that take turns, and GetsAll is set if each message must reach one of them.
	Group   string `json:"group,omitempty"`
	GetsAll bool   `json:"getsAll,omitempty"`
	// MayReplace is set where the messages are meant to push others out.
	MayReplace bool `json:"mayReplace,omitempty"`
	// Link marks the sender's queue for messages that are on their way to other Queues.
	Link bool `json:"link,omitempty"`
}

// Ways has, for each of one or more sends, the queues that can get its messages.
type Ways map[string][]Queue

// Read reads queues of the named broker, as broker.Reader.ReadQueues does.
type Read func(ctx context.Context, brokerName string, refs []broker.QueueRef) (broker.Reading, error)

// Receipt is the counters from before a send. A nil Receipt is for a send that has nowhere to arrive, and always balances.
type Receipt struct {
	read   Read
	ways   Ways
	before counters
	err    error
	took   time.Duration
}

// Balance is what a receipt shows.
type Balance struct {
	// Unaccounted is how many messages were not seen to stay anywhere, or were pushed out.
	Unaccounted int64
	// Notices says so if the receipt could not be had, or not in full.
	Notices []report.Notice
}

// Open reads the counters just before a send. If it cannot, Close says so.
func Open(ctx context.Context, read Read, ways Ways) *Receipt {
	if len(ways) == 0 {
		return nil
	}
	r := &Receipt{read: read, ways: ways}
	r.before, r.err = r.readBefore(ctx)
	r.took = time.Since(r.before.at)
	return r
}

// Close waits until the counters show the messages that were sent along each way, or have stopped moving.
func (r *Receipt) Close(ctx context.Context, sent map[string]int64) Balance {
	if r == nil || total(sent) == 0 {
		return Balance{}
	}
	if r.err != nil {
		return unavailable(r.err)
	}
	started := time.Now()
	last, err := r.await(ctx, sent)
	r.took += time.Since(started)
	if err != nil {
		return unavailable(err)
	}
	if last.blind && last.short > 0 {
		return unavailable(report.Errorf(report.Unsupported, "This version of Artemis does not show its links to other nodes."))
	}
	balance := Balance{Unaccounted: max(0, last.short-last.inLinks)}
	if onTheWay := min(last.short, last.inLinks); onTheWay > 0 {
		balance.Notices = []report.Notice{report.Warnf("NO_RECEIPT",
			"The link to another node still holds %s, so fletch could not check the arrival there.", report.Plural(onTheWay, "message"))}
	}
	return balance
}

func (r *Receipt) await(ctx context.Context, sent map[string]int64) (tally, error) {
	started := time.Now()
	improved, best := started, total(sent)+1
	var balancedSince time.Time
	for {
		now, err := r.tally(ctx, sent)
		if err != nil {
			return now, err
		}
		if outstanding := now.short + now.inLinks; outstanding < best {
			improved, best = time.Now(), outstanding
		}
		switch {
		case now.short > 0 || now.unsettled:
			balancedSince = time.Time{}
		case !now.mayPushOut:
			return now, nil
		case balancedSince.IsZero():
			balancedSince = time.Now()
		case time.Since(balancedSince) >= pruning:
			return now, nil
		}
		if time.Since(improved) >= quiet || time.Since(started) >= patience {
			return now, nil
		}
		select {
		case <-time.After(min(max(time.Since(started)/4, 2*time.Millisecond), pruning)):
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// Took is the time spent on the receipt so far.
func (r *Receipt) Took() time.Duration {
	if r == nil {
		return 0
	}
	return r.took
}

func unavailable(cause error) Balance {
	return Balance{Notices: []report.Notice{report.Warnf("NO_RECEIPT",
		"The broker reported success, but fletch could not check by the counters that what was sent has arrived. %s", report.Explain(cause))}}
}

// Err is the failure that a balance stands for, or nil.
func (b Balance) Err() error {
	if b.Unaccounted == 0 {
		return nil
	}
	return Unaccounted(b.Unaccounted)
}

// Unaccounted is the error for so many messages that are not accounted for.
func Unaccounted(n int64) *report.Error {
	return report.Errorf(report.MessagesUnaccounted,
		"The broker reported success, but its counters do not account for %s: dropped on the way, or pushed out of the target. "+
			"Look in the broker's log, and for a limit that fletch cannot read, such as global-max-messages or min-disk-free, before you send more there.",
		report.Plural(n, "message"))
}

func total(sent map[string]int64) (sum int64) {
	for _, n := range sent {
		sum += n
	}
	return sum
}
