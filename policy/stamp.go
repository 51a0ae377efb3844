package policy

import (
	"slices"
	"sort"
	"time"
)

// Stamp stays the same for as long as Rights gives every caller the same answer,
// so whatever can end someone's rights must move it, but for their own Until. The zero Stamp is never given.
type Stamp struct {
	snapshot *snapshot
	// passed is how many of its ends have come.
	passed int
}

// Stamp spares those who serve thousands of callers from asking for each one's rights again.
func (p *Policy) Stamp() Stamp {
	s, now := p.current.Load(), time.Now()
	return Stamp{s, sort.Search(len(s.ends), func(i int) bool { return !passed(s.ends[i], now) })}
}

// Rules is the same in two stamps if their masking rules are.
func (s Stamp) Rules() Fingerprint { return s.snapshot.rulesPrint }

func endsOf(grants []Grant, tokens []Token) []time.Time {
	var ends []time.Time
	for _, g := range grants {
		ends = append(ends, g.ExpiresAt)
	}
	for _, t := range tokens {
		ends = append(ends, t.ExpiresAt)
	}
	slices.SortFunc(ends, time.Time.Compare)
	return slices.DeleteFunc(ends, time.Time.IsZero)
}
