package bulk

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/store"
)

// mostParts bounds the origins in one bin, each of which costs the broker a queue.
const mostParts = 500

// Bin is messages that have been set aside from one queue. It has the id of the action that filled it. Its JSON is the stored format.
type Bin struct {
	ID          string `json:"id"`
	Environment string `json:"environment"`
	Broker      string `json:"broker"`
	// NodeID is that of the broker which has its queues.
	NodeID    string          `json:"nodeId,omitempty"`
	Source    broker.QueueRef `json:"source"`
	Actor     string          `json:"actor"`
	Reason    *string         `json:"reason,omitempty"`
	CreatedAt time.Time       `json:"createdAt"`
	Parts     []Part          `json:"parts,omitempty"`
	// Doubtful is how many of its messages a relay may have delivered already.
	Doubtful int64 `json:"doubtful,omitempty"`
}

// Part is one of a bin's queues. A move overwrites a message's origin, so each part holds the messages of just one.
type Part struct {
	Queue broker.QueueRef   `json:"queue"`
	From  broker.Provenance `json:"from,omitzero"`
}

// QueuesOf lists the parts' queues.
func QueuesOf(parts []Part) []broker.QueueRef {
	queues := make([]broker.QueueRef, len(parts))
	for i, part := range parts {
		queues[i] = part.Queue
	}
	return queues
}

// Bins lists them, oldest first. An empty broker or queue stands for any.
func (m *Manager) Bins(ctx context.Context, brokerName, queue string) ([]*Bin, error) {
	return m.findBins(ctx, "? IN ('', broker) AND ? IN ('', queue) ORDER BY position", brokerName, queue)
}

// Bin returns the one with this id, or nil.
func (m *Manager) Bin(ctx context.Context, id string) (*Bin, error) {
	bins, err := m.findBins(ctx, "id = ?", id)
	if len(bins) == 0 {
		return nil, err
	}
	return bins[0], nil
}

func (m *Manager) findBins(ctx context.Context, where string, args ...any) ([]*Bin, error) {
	var records []string
	if err := m.db.Select(ctx, &records, "SELECT record FROM bins WHERE "+where, args...); err != nil {
		return nil, fmt.Errorf("read bins: %w", err)
	}
	bins := make([]*Bin, len(records))
	for i, record := range records {
		if err := json.Unmarshal([]byte(record), &bins[i]); err != nil {
			return nil, fmt.Errorf("read a bin: %w", err)
		}
	}
	return bins, nil
}

// insertBin stores the bin that a new action is to fill.
func insertBin(tx *store.Tx, a *Action) error {
	record, err := json.Marshal(Bin{
		ID: a.BinID, Environment: a.Environment, Broker: a.Broker, NodeID: a.Plan.NodeID, Source: a.Source,
		Actor: a.Actor, Reason: a.Reason, CreatedAt: a.CreatedAt,
	})
	if err == nil {
		_, err = tx.Exec("INSERT INTO bins (id, broker, queue, record) VALUES (?, ?, ?, ?)", a.BinID, a.Broker, a.Source.Name, string(record))
	}
	return err
}

// ErrNoBin is for a bin that has been emptied, and so is gone.
var ErrNoBin = report.Errorf(report.NotFound, "Its bin is no longer in fletch's database. Cancel this action.")

func changeBin(tx *store.Tx, id string, change func(*Bin) error) error {
	var stored string
	var b Bin
	switch err := tx.Get(&stored, "SELECT record FROM bins WHERE id = ?", id); {
	case errors.Is(err, sql.ErrNoRows):
		return ErrNoBin
	case err != nil:
		return err
	}
	if err := json.Unmarshal([]byte(stored), &b); err != nil {
		return err
	}
	if err := change(&b); err != nil {
		return err
	}
	record, err := json.Marshal(b)
	if err == nil {
		_, err = tx.Exec("UPDATE bins SET record = ? WHERE id = ?", string(record), id)
	}
	return err
}

// recordPart returns a bin's part for an origin, which is on record before the broker has its queue.
func (m *Manager) recordPart(ctx context.Context, id string, from broker.Provenance) (part Part, _ error) {
	err := m.db.Write(ctx, func(tx *store.Tx) error {
		return changeBin(tx, id, func(b *Bin) error {
			at := slices.IndexFunc(b.Parts, func(p Part) bool { return p.From == from })
			if at >= 0 {
				part = b.Parts[at]
				return nil
			}
			if len(b.Parts) >= mostParts {
				return report.Errorf(report.LimitExceeded,
					"The matches have more than %d origins, and a bin takes no more. Cancel this action, and start another for the rest.", mostParts)
			}
			part = Part{broker.BinQueue(id, len(b.Parts)+1), from}
			b.Parts = append(b.Parts, part)
			return nil
		})
	})
	return part, err
}

// ForgetParts takes the parts whose queues are gone off a bin that nothing fills any more. With its last part the bin goes.
func (m *Manager) ForgetParts(ctx context.Context, id string, gone []broker.QueueRef) error {
	err := m.db.Write(ctx, func(tx *store.Tx) error {
		var left int
		err := changeBin(tx, id, func(b *Bin) error {
			b.Parts = slices.DeleteFunc(b.Parts, func(p Part) bool { return slices.Contains(gone, p.Queue) })
			left = len(b.Parts)
			return nil
		})
		if err == nil && left == 0 {
			_, err = tx.Exec("DELETE FROM bins WHERE id = ?", id)
		}
		return err
	})
	if errors.Is(err, ErrNoBin) {
		return nil
	}
	return err
}

// InUse reports whether an action is under way on the bin.
func (m *Manager) InUse(ctx context.Context, b *Bin) (bool, error) {
	a, err := m.findOne(ctx, "broker = ? AND queue = ? AND "+isUnderWay, b.Broker, b.Source.Name)
	return a != nil && a.BinID == b.ID, err
}

// noteUnsettled keeps on the bin what an action that has just ended could not find out.
func noteUnsettled(tx *store.Tx, a *Action) error {
	if a.unsettled == 0 {
		return nil
	}
	err := changeBin(tx, a.BinID, func(b *Bin) error {
		b.Doubtful += a.unsettled
		return nil
	})
	if errors.Is(err, ErrNoBin) {
		return nil
	}
	return err
}
