package watch

import (
	"cmp"
	"slices"
)

// rota shares a bounded number of reads a round among any number of names.
type rota struct {
	round int
	// pickedIn has the round in which each name was last picked.
	pickedIn map[string]int
}

// candidates is the names that want a read, by how much.
type candidates struct {
	// unread are all picked. Of the others, the busy have two thirds of the reads if they need them.
	unread, busy, quiet []string
}

func (c *candidates) add(name string, isRead, isBusy bool) {
	switch {
	case !isRead:
		c.unread = append(c.unread, name)
	case isBusy:
		c.busy = append(c.busy, name)
	default:
		c.quiet = append(c.quiet, name)
	}
}

// next picks the unread, and at most so many of the others, those that have waited longest.
func (r *rota) next(c candidates, most int) []string {
	busy := r.longestWaiting(c.busy, most-min(most/3, len(c.quiet)))
	picked := slices.Concat(c.unread, busy, r.longestWaiting(c.quiet, most-len(busy)))

	r.round++
	pickedIn := make(map[string]int, len(r.pickedIn))
	for _, name := range slices.Concat(c.busy, c.quiet) {
		pickedIn[name] = r.pickedIn[name]
	}
	for _, name := range picked {
		pickedIn[name] = r.round
	}
	r.pickedIn = pickedIn
	return picked
}

func (r *rota) longestWaiting(names []string, n int) []string {
	if len(names) <= n {
		return names
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(r.pickedIn[a], r.pickedIn[b]) })
	return names[:n]
}

// allowance spaces out a read that can only be made whole.
type allowance struct{ owed int }

// due pays off a round's share of the last read, and reports whether the next may be made.
func (a *allowance) due(share int) bool {
	a.owed = max(0, a.owed-share)
	return a.owed == 0
}

func (a *allowance) spend(objects int) { a.owed += objects }
