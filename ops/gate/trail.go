package gate

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"fletch/audit"
	"fletch/policy"
	"fletch/report"
)

// Detail is what the trail keeps of a write beside its place. Its values are strings,
// lists of them, numbers, booleans or another Detail. A selector goes through Gate.Blank first.
type Detail map[string]any

// longestList bounds a list in an entry's detail.
const longestList = 1000

// AddGiven sets a key to an optional argument's value, if it has one.
func AddGiven[T any](d Detail, key string, value *T) {
	if value != nil {
		d[key] = *value
	}
}

// Encode returns the detail as the trail stores it: bounded, and without anything that looks like a token.
func (d Detail) Encode() (json.RawMessage, error) { return json.Marshal(d.clipped()) }

func (d Detail) clipped() Detail {
	kept := Detail{}
	for key, value := range d {
		switch value := value.(type) {
		case string:
			kept[key] = forTrail(value)
		case []string:
			list := make([]string, min(len(value), longestList))
			for i := range list {
				list[i] = forTrail(value[i])
			}
			kept[key] = list
		case Detail:
			kept[key] = value.clipped()
		default:
			kept[key] = value
		}
	}
	return kept
}

func forTrail(text string) string { return audit.Clip(policy.HideSecrets(text)) }

// record adds an entry for the write, and logs if it cannot.
func (w *Write) record(ctx context.Context, result Result) (id int64, err error) {
	entry := audit.Entry{
		IntentID: w.Intent, Actor: w.Caller.Subject, Action: w.Action.Name, Environment: w.Place.Environment,
		Rules: w.Rules, Reason: forTrail(w.Reason), Outcome: result.Outcome,
		ClientAddress: w.Caller.Address, RequestID: w.Caller.RequestID,
	}
	if t := w.Target; t != nil {
		entry.Broker, entry.Queue, entry.Address = forTrail(t.broker), forTrail(t.queue), forTrail(w.Place.Address)
	}
	// A start that is refused has made no action.
	if !w.Background || w.Intent != 0 || result.Error == nil {
		entry.BulkActionID = w.BulkActionID
	}
	if result.Error != nil {
		entry.ErrorCode = result.Error.Code
	}
	if entry.Detail, err = w.Detail.Encode(); err == nil {
		id, err = w.gate.trail.Record(ctx, entry)
	}
	if err == nil {
		return id, nil
	}
	if w.Intent != 0 {
		w.gate.unrecorded.add(entry)
	}
	w.gate.logUnrecorded(entry, err)
	return 0, err
}

// unwritable starts the sentence that tells a caller of an entry that the trail has not taken.
func unwritable(cause error) string {
	if errors.Is(cause, report.ErrDatabaseAway) {
		return "fletch's database is away, locked or full, so the audit trail cannot be written"
	}
	return "The audit trail cannot be written"
}

func (g *Gate) logUnrecorded(e audit.Entry, err error) {
	g.log.Error("the trail cannot be written", "action", e.Action, "actor", e.Actor, "broker", e.Broker,
		"queue", e.Queue, "outcome", e.Outcome, "request", e.RequestID, "error", err)
}

// unrecorded keeps the outcomes that the trail could not take when they came. There
// are few: while it cannot be written, no further write gets as far as an outcome.
type unrecorded struct {
	mu      sync.Mutex
	entries []audit.Entry
}

func (u *unrecorded) add(e audit.Entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.entries = append(u.entries, e)
}

// RecordLateOutcomes offers the trail again the outcomes that it could not take.
func (g *Gate) RecordLateOutcomes(ctx context.Context) error {
	u := g.unrecorded
	u.mu.Lock()
	defer u.mu.Unlock()
	for ; len(u.entries) > 0; u.entries = u.entries[1:] {
		if err := g.trail.RecordAgain(ctx, u.entries[0]); err != nil {
			return err
		}
	}
	return nil
}
