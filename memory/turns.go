package memory

import (
	"slices"
	"time"
)

// A request takes its memory step by step, and nobody knows how much it will need. If
// all grew at once they would fill the budget half done. So only a few are large at a time.

const (
	// growthPause is how long large work may take nothing, and still count as growing.
	growthPause = 500 * time.Millisecond
	// mostPromised bounds the room that is kept for each growing request.
	mostPromised = 64 << 20
)

// turns is the part of a Budget that decides when a request may become large.
type turns struct {
	// large has the requests that are, and movedAt is when one last grew, or ended without a refusal.
	large   []*claim
	movedAt time.Time
	// favoured is the claim for which others were last refused, at favouredAt.
	favoured   *claim
	favouredAt time.Time
	// again is set while a further serve is due.
	again *time.Timer
}

// hasTurn reports whether the claim may take so much, beside the large work that is under way.
func (c *claim) hasTurn(more int) bool {
	b := c.budget
	if c.admitted || c.held+more <= mediumBytes {
		return true
	}
	// While one is finishing at the cost of others, another would only be refused half done.
	if b.favoured != nil && b.favoured.held > mediumBytes && time.Since(b.favouredAt) < Patience {
		return false
	}
	ceiling := c.ceiling(more)
	share := min(ceiling/4, mostPromised)
	promised := 0
	for _, other := range b.large {
		if !other.refused() && time.Since(other.grewAt) < growthPause {
			promised += max(0, share-other.held)
		}
	}
	return promised == 0 || b.held+promised+max(more, share-c.held) <= ceiling
}

// noteChange keeps the list of large requests, after the claim has changed by so many bytes.
func (c *claim) noteChange(bytes int) {
	b := c.budget
	was, is := c.held-bytes > mediumBytes, c.held > mediumBytes
	if c.kind != Request || !was && !is {
		return
	}
	if bytes > 0 {
		c.grewAt = time.Now()
		b.movedAt = c.grewAt
	}
	switch {
	case !was:
		c.admitted = true
		b.large = append(b.large, c)
	case !is:
		b.large = slices.DeleteFunc(b.large, func(other *claim) bool { return other == c })
		if !c.refused() {
			b.movedAt = time.Now()
		}
	}
}

// serveAgainSoon is for waiters whose turn comes when other work merely stops growing.
func (b *Budget) serveAgainSoon() {
	if b.again != nil {
		return
	}
	b.again = time.AfterFunc(growthPause, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.again = nil
		b.serve()
	})
}

// patienceLeft is how much longer to wait for work that began to at this time.
func (b *Budget) patienceLeft(began time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	waited := time.Since(began)
	return min(Patience-min(waited, time.Since(b.movedAt)), longestWait-waited)
}
