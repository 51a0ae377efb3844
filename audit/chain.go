package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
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

// link is a place in the chain: an entry's id and hash. The chain starts at the zero link.
type link struct {
	ID   int64  `db:"id"`
	Hash string `db:"hash"`
}

// Verdict is what Verify has found.
type Verdict struct {
	// Entries is the id up to which they are whole, and Head the hash of that entry.
	Entries int64
	Head    string
	// Fault names the first entry that is not as it was written. It is empty if there is none.
	Fault string

	// Pruned is what the latest prune took out, or zero. Unremoved counts those of its entries that are still there.
	Pruned    Span
	Unremoved int64
	// Archives has what each of the given files holds.
	Archives []Archived

	// spans is those of every prune so far, and hasHead whether the known head has been met.
	spans   []Span
	hasHead bool
}

// Verify follows the chain from its start, or from where the latest prune has left it, and
// checks each archive against it. If knownHead is not empty, some entry must have that
// hash: a chain whose end is cut off, or that was forged whole, is otherwise sound.
func (t *Trail) Verify(ctx context.Context, knownHead string, archives ...string) (Verdict, error) {
	v, err := t.followChain(ctx, knownHead)
	if err != nil {
		return v, fmt.Errorf("read the trail: %w", err)
	}
	if v.Fault != "" {
		return v, nil
	}
	for _, path := range archives {
		a, err := readArchive(ctx, path, v.spans, knownHead)
		if err != nil {
			return v, fmt.Errorf("the trail is whole, but %s does not pass as an archive of it: %w", path, err)
		}
		v.Archives, v.hasHead = append(v.Archives, a), v.hasHead || a.hasHash
	}
	if knownHead == "" || v.hasHead || slices.ContainsFunc(v.spans, func(s Span) bool { return s.LastHash == knownHead }) {
		return v, nil
	}
	v.Fault = fmt.Sprintf("No entry has the hash that was given. Entries after %d were removed, or the trail was written anew.", v.Entries)
	if v.Pruned.LastID > 0 {
		v.Fault += fmt.Sprintf(" Or it is among the entries up to %d, which were pruned: give their archives with --archive.", v.Pruned.LastID)
	}
	return v, nil
}

// followChain starts again if a prune has removed entries from under it.
func (t *Trail) followChain(ctx context.Context, knownHead string) (Verdict, error) {
	start, pruned, err := t.start(ctx)
	for err == nil {
		v := Verdict{Entries: start.ID, Head: start.Hash, Pruned: pruned, Unremoved: pruned.LastID - start.ID}
		if v.Unremoved < 0 {
			v.Fault = fmt.Sprintf("Entry %d was removed, and no prune records that.", pruned.LastID+1)
		} else if err := t.follow(ctx, &v, knownHead); err != nil || v.Fault == "" {
			return v, err
		}
		startBefore, prunedBefore := start, pruned
		start, pruned, err = t.start(ctx)
		if err == nil && start == startBefore && pruned == prunedBefore {
			return v, nil
		}
	}
	return Verdict{}, err
}

// start returns the link before the first entry that should be there, and the span of the latest prune.
func (t *Trail) start(ctx context.Context) (start link, pruned Span, err error) {
	var prunes []row
	err = t.db.Select(ctx, &prunes, selectRows+" WHERE action = ? ORDER BY id DESC LIMIT 1", pruneAction)
	if len(prunes) == 0 {
		return link{}, Span{}, err
	}
	pruned = prunes[0].pruneDetail().Span
	err = t.db.Get(ctx, &start, "SELECT removed_id AS id, removed_hash AS hash FROM audit_pruning WHERE last_id = ?", pruned.LastID)
	if errors.Is(err, sql.ErrNoRows) {
		return link{pruned.LastID, pruned.LastHash}, pruned, nil
	}
	return start, pruned, err
}

// follow takes the verdict from its head to the end of the chain, or to the first fault.
func (t *Trail) follow(ctx context.Context, v *Verdict, knownHead string) error {
	for after := int64(math.MinInt64); ; {
		var rows []row
		if err := t.db.Select(ctx, &rows, selectRows+" WHERE id > ? ORDER BY id LIMIT ?", after, rowsPerCheck); err != nil {
			return err
		}
		indexed, err := t.indexed(ctx, rows)
		if err != nil {
			return err
		}
		for _, r := range rows {
			if v.Fault = cmp.Or(r.fault(link{v.Entries, v.Head}), r.indexFault(indexed)); v.Fault != "" {
				return nil
			}
			if r.Action == pruneAction {
				v.spans = append(v.spans, r.pruneDetail().spans()...)
			}
			v.Entries, v.Head, after = r.ID, r.Hash, r.ID
			v.hasHead = v.hasHead || r.Hash == knownHead
		}
		if len(rows) < rowsPerCheck {
			return nil
		}
	}
}

func (r row) fault(before link) string {
	switch {
	case r.ID <= before.ID:
		return fmt.Sprintf("Entry %d was inserted.", r.ID)
	case r.ID > before.ID+1:
		return fmt.Sprintf("Entry %d was removed, or entry %d inserted.", before.ID+1, r.ID)
	case r.Hash != r.chainedTo(before.Hash):
		return fmt.Sprintf("Entry %d was changed or inserted, or the one before it was replaced whole.", r.ID)
	}
	return ""
}

func (r row) indexFault(indexed map[string][]int64) string {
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
