package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
)

// rowsPerCheck is how many entries Verify holds at a time.
const rowsPerCheck = 5000

// chainedTo is the row's hash: SHA-256 over the hash before it and each value, each as its length in bytes, a colon and its text.
func (r row) chainedTo(previous string) string {
	hash := sha256.New()
	for _, value := range append([]any{previous}, r.values()...) {
		text := fmt.Sprint(value)
		_, _ = fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Verdict is what Verify has found.
type Verdict struct {
	// Entries is how many are whole, from the first on, and Head the hash of the last of those.
	Entries int64
	Head    string
	// Fault names the first entry that is not as it was written. It is empty if there is none.
	Fault string
}

// Verify follows the chain from its start. If knownHead is not empty, some entry
// must have that hash: a chain whose end is cut off, or that was forged whole, is otherwise sound.
func (t *Trail) Verify(ctx context.Context, knownHead string) (v Verdict, err error) {
	found := knownHead == ""
	for after := int64(math.MinInt64); ; {
		var rows []row
		if err := t.db.Select(ctx, &rows, selectRows+" WHERE id > ? ORDER BY id LIMIT ?", after, rowsPerCheck); err != nil {
			return v, fmt.Errorf("read the trail: %w", err)
		}
		indexed, err := t.indexed(ctx, rows)
		if err != nil {
			return v, fmt.Errorf("read the trail: %w", err)
		}
		for _, r := range rows {
			if v.Fault = r.fault(v, indexed); v.Fault != "" {
				return v, nil
			}
			v.Entries, v.Head, after, found = r.ID, r.Hash, r.ID, found || r.Hash == knownHead
		}
		if len(rows) < rowsPerCheck {
			break
		}
	}
	if !found {
		v.Fault = fmt.Sprintf("No entry has the hash that was given. Entries after %d were removed, or the trail was written anew.", v.Entries)
	}
	return v, nil
}

func (r row) fault(before Verdict, indexed map[string][]int64) string {
	switch {
	case r.ID <= before.Entries:
		return fmt.Sprintf("Entry %d was inserted.", r.ID)
	case r.ID > before.Entries+1:
		return fmt.Sprintf("Entry %d was removed, or entry %d inserted.", before.Entries+1, r.ID)
	case r.Hash != r.chainedTo(before.Head):
		return fmt.Sprintf("Entry %d was changed or inserted, or the one before it was replaced whole.", r.ID)
	}
	for _, rule := range r.entry().Rules {
		if _, listed := slices.BinarySearch(indexed[rule], r.ID); !listed {
			return fmt.Sprintf("Entry %d was removed from the index of the rule %q, so a search by rule misses it.", r.ID, rule)
		}
	}
	return ""
}

// indexed returns, for each rule that the rows name, those of their ids that a search by it would find.
func (t *Trail) indexed(ctx context.Context, rows []row) (map[string][]int64, error) {
	indexed := map[string][]int64{}
	for _, r := range rows {
		for _, rule := range r.entry().Rules {
			if _, read := indexed[rule]; read {
				continue
			}
			var ids []int64
			err := t.db.Select(ctx, &ids, "SELECT entry_id FROM audit_entry_rules WHERE rule = ? AND entry_id BETWEEN ? AND ? ORDER BY entry_id", rule, r.ID, rows[len(rows)-1].ID)
			if indexed[rule] = ids; err != nil {
				return nil, err
			}
		}
	}
	return indexed, nil
}
