package finding

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"fletch/config"
)

const (
	notSeenLately = " This was not so at the last look, and may be over."
	notSeenAtAll  = " This is from before the broker went silent."
)

// Look is what one source of findings sees at one time.
type Look struct {
	At    time.Time
	Found []Finding
	// Blind is set when it can see nothing. What it found before then stands.
	Blind bool
	// IsGone, if set, reports whether what an earlier finding is about no longer exists.
	IsGone func(*Finding) bool
}

// Board holds the findings of one source from look to look. One goroutine posts, and any reads.
type Board struct {
	limits  config.Findings
	entries map[key]*entry
	shown   atomic.Pointer[[]*Finding]
}

type entry struct {
	finding Finding
	// firstAt is when the trouble was first seen, and lastAt when it was last seen at its present severity.
	firstAt, lastAt time.Time
	isRaised        bool
}

// NewBoard returns an empty one.
func NewBoard(limits config.Findings) *Board {
	b := &Board{limits: limits, entries: map[key]*entry{}}
	b.shown.Store(new([]*Finding))
	return b
}

// Shown returns the findings in the order of Compare. They are shared, and never changed.
func (b *Board) Shown() []*Finding { return *b.shown.Load() }

// Post takes a look, and reports whether a finding has come, gone or changed its severity.
func (b *Board) Post(look Look) (changed bool) {
	if look.Blind {
		for _, e := range b.entries {
			e.finding.caveat = notSeenAtAll
		}
		return b.show()
	}
	seen := make(map[key]bool, len(look.Found))
	for _, f := range look.Found {
		seen[f.key()] = true
		b.note(f, look.At)
	}
	maps.DeleteFunc(b.entries, func(k key, e *entry) bool {
		if seen[k] {
			return false
		}
		e.finding.caveat = notSeenLately
		return !b.lingers(e, look.At) || look.IsGone != nil && look.IsGone(&e.finding)
	})
	return b.show()
}

func (b *Board) note(f Finding, now time.Time) {
	e := b.entries[f.key()]
	switch {
	case e == nil:
		e = &entry{firstAt: now}
		b.entries[f.key()] = e
		f.ID = f.key().id()
		if f.Since.IsZero() {
			f.Since = now
		}
	case f.Severity.Below(e.finding.Severity) && b.lingers(e, now):
		e.finding.caveat = notSeenLately
		return
	default:
		f.ID, f.Since = e.finding.ID, e.finding.Since
	}
	e.finding, e.lastAt = f, now
	e.isRaised = e.isRaised || f.timing != patient || now.Sub(e.firstAt) >= b.limits.RaiseAfter
}

func (b *Board) lingers(e *entry, now time.Time) bool {
	return e.isRaised && e.finding.timing != settled && now.Sub(e.lastAt) < b.limits.ClearAfter
}

func (b *Board) show() (changed bool) {
	shown := make([]*Finding, 0, len(b.entries))
	for _, e := range b.entries {
		if e.isRaised {
			shown = append(shown, new(e.finding))
		}
	}
	slices.SortFunc(shown, Compare)
	before := b.shown.Swap(&shown)
	return !slices.EqualFunc(*before, shown, func(a, b *Finding) bool { return a.ID == b.ID && a.Severity == b.Severity })
}
