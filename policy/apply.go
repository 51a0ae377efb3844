package policy

import (
	"context"

	"fletch/store"
)

// Changes is what it takes to make the stored policy match a file.
type Changes struct {
	// Put holds what the file has that is new or different.
	Put File
	// Extra holds what is stored and the file lacks. Pruning deletes it.
	Extra File
}

// Stored returns the grants and rules as they are stored now.
func (p *Policy) Stored(ctx context.Context) (f File, err error) {
	_, err = p.atOneRevision(ctx, func() (err error) {
		if f.Grants, err = p.storedGrants(ctx); err == nil {
			f.Rules, err = p.Rules(ctx)
		}
		return err
	})
	return f, err
}

// Compare works out what applying the file would change.
func (p *Policy) Compare(ctx context.Context, f File) (c Changes, err error) {
	stored, err := p.Stored(ctx)
	c.Put.Grants, c.Extra.Grants = difference(stored.Grants, f.Grants, Grant.key, func(a, b Grant) bool { return a.ExpiresAt.Equal(b.ExpiresAt) })
	c.Put.Rules, c.Extra.Rules = difference(stored.Rules, f.Rules, func(r Rule) string { return r.Name }, Rule.equals)
	return c, err
}

func difference[T any, K comparable](stored, wanted []T, key func(T) K, same func(a, b T) bool) (put, extra []T) {
	unmatched := map[K]T{}
	for _, item := range stored {
		unmatched[key(item)] = item
	}
	for _, item := range wanted {
		if old, ok := unmatched[key(item)]; !ok || !same(old, item) {
			put = append(put, item)
		}
		delete(unmatched, key(item))
	}
	for _, item := range stored {
		if _, ok := unmatched[key(item)]; ok {
			extra = append(extra, item)
		}
	}
	return put, extra
}

// Apply makes the changes, all or nothing.
func (p *Policy) Apply(ctx context.Context, changes Changes, prune bool) error {
	if !prune {
		changes.Extra = File{}
	}
	return p.change(ctx, func(tx *store.Tx) error {
		for _, g := range changes.Put.Grants {
			if _, err := putGrant(tx, g); err != nil {
				return err
			}
		}
		for _, g := range changes.Extra.Grants {
			if err := deleteGrant(tx, g.ID); err != nil {
				return err
			}
		}
		for _, r := range changes.Put.Rules {
			if err := putRule(tx, r); err != nil {
				return err
			}
		}
		for _, r := range changes.Extra.Rules {
			if err := deleteRule(tx, r.Name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Lines describes each grant and rule of the file.
func (f File) Lines() []string {
	lines := []string{}
	for _, g := range f.Grants {
		lines = append(lines, "grant "+g.String())
	}
	for _, r := range f.Rules {
		lines = append(lines, "masking rule "+r.String())
	}
	return lines
}
