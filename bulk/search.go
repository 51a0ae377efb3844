package bulk

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"fletch/memory"
)

const (
	// rowsPerRead is how many actions a search reads from the database at a time.
	rowsPerRead = 200
	// mostPassed is how many it passes over before it answers with what it has.
	mostPassed = 5000
	// actionBytes is about what an action takes in memory, beside its selector and its reason.
	actionBytes = 2 << 10
)

// Filter picks actions. What is nil picks all.
type Filter struct {
	Broker, Queue *string
	States        []State
}

// Picks reports whether the action meets every condition.
func (f Filter) Picks(a *Action) bool {
	return (f.Broker == nil || *f.Broker == a.Broker) && (f.Queue == nil || *f.Queue == a.Source.Name) &&
		(f.States == nil || slices.Contains(f.States, a.State))
}

// index returns the column whose index lists the fewest actions that the filter does not pick, and the values to look up.
func (f Filter) index() (column string, values []any) {
	var states []any
	for _, state := range slices.Compact(slices.Sorted(slices.Values(f.States))) {
		states = append(states, state)
	}
	switch {
	case f.Queue != nil && (f.States == nil || slices.ContainsFunc(f.States, State.Final)):
		return "queue", []any{*f.Queue}
	case f.States != nil:
		return "state", states
	case f.Broker != nil:
		return "broker", []any{*f.Broker}
	}
	return "", nil
}

// Search returns up to limit actions, newest first, that the filter picks and that keep
// accepts. With before above 0 they are all older than that position. If it gives
// up with older ones still to look at, resume is the before with which to go on.
func (m *Manager) Search(ctx context.Context, f Filter, keep func(*Action) bool, before int64, limit int) (found []*Action, resume int64, err error) {
	if before <= 0 {
		before = math.MaxInt64
	}
	for passed := 0; ; {
		actions, err := m.candidates(ctx, f, before)
		if err != nil {
			return nil, 0, err
		}
		for _, a := range actions {
			if passed == mostPassed {
				return found, before, nil
			}
			before = a.Position
			if !f.Picks(a) || !keep(a) {
				passed++
				continue
			}
			if err := memory.Take(ctx, actionBytes+length(a.Selector)+length(a.Reason)); err != nil {
				return nil, 0, err
			}
			if found = append(found, a); len(found) == limit {
				return found, 0, nil
			}
		}
		if len(actions) < rowsPerRead {
			return found, 0, nil
		}
	}
}

func length(text *string) int {
	if text == nil {
		return 0
	}
	return len(*text)
}

// candidates reads the next actions along one index. The database tests nothing
// else, and looks each value up on its own, so it never sorts more than a few reads' worth.
func (m *Manager) candidates(ctx context.Context, f Filter, before int64) ([]*Action, error) {
	const newest = " ORDER BY position DESC LIMIT ?"
	column, values := f.index()
	if column == "" {
		return m.find(ctx, "position < ?"+newest, before, rowsPerRead)
	}
	if len(values) == 0 {
		return nil, nil
	}
	var lookups []string
	var args []any
	for _, value := range values {
		lookups = append(lookups, "SELECT * FROM (SELECT position FROM bulk_actions WHERE "+column+" = ? AND position < ?"+newest+") AS positions")
		args = append(args, value, before, rowsPerRead)
	}
	return m.find(ctx, "position IN ("+strings.Join(lookups, " UNION ALL ")+")"+newest, append(args, rowsPerRead)...)
}

// Count is how many stored actions have one kind and state in one place. The database keeps these.
type Count struct {
	Environment, Broker string
	// Queue and Address are empty in the count of a whole broker.
	Queue, Address string
	Kind           Kind
	State          State
	Actions        int
}

// BrokerCounts returns the counts of each whole broker.
func (m *Manager) BrokerCounts(ctx context.Context) ([]Count, error) {
	return m.counts(ctx, "queue = ''")
}

// QueueCounts returns the counts of each of one broker's queues.
func (m *Manager) QueueCounts(ctx context.Context, environment, broker string) ([]Count, error) {
	return m.counts(ctx, "environment = ? AND broker = ? AND queue <> ''", environment, broker)
}

func (m *Manager) counts(ctx context.Context, where string, args ...any) (counts []Count, err error) {
	err = m.db.Select(ctx, &counts, "SELECT environment, broker, queue, address, kind, state, actions FROM bulk_counts WHERE "+where, args...)
	if err != nil {
		return nil, fmt.Errorf("count bulk actions: %w", err)
	}
	return counts, nil
}
