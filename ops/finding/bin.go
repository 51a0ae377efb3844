package finding

import (
	"time"

	"fletch/watch"
)

// Bin is what is known of one.
type Bin struct {
	ID, Actor string
	CreatedAt time.Time
	// Source is the queue that it came from, and Parts its own queues.
	Source *watch.Sample
	Parts  []*watch.Sample
}

// Findings tells of a bin that has held messages for longer than oldAfter.
func (b Bin) Findings(now time.Time, oldAfter time.Duration) []Finding {
	var held int64
	for _, part := range b.Parts {
		held += part.Depth
	}
	if held == 0 || now.Sub(b.CreatedAt) < oldAfter {
		return nil
	}
	old := found("OLD_BIN", Warning,
		"The bin %s still holds %s that %s set aside from this queue on %s, and nothing empties it by itself. Use binRestore, binRetry or binDelete.",
		b.ID, messages(held), b.Actor, b.CreatedAt.UTC().Format(time.DateOnly))
	return at(placeOf(b.Source), []Finding{old.about("bin " + b.ID).since(b.CreatedAt.Add(oldAfter)).timed(settled)})
}

// UnknownBin tells of a bin's queue that the database has no record of.
func UnknownBin(q *watch.Sample) []Finding {
	return at(placeOf(q), []Finding{found("UNKNOWN_BIN", Warning,
		"This is a bin's queue, with %s, that fletch's database does not know: that was restored from a backup, or another fletch made the bin. "+
			"Where they had failed is in that database. Without it, someone who may read every queue unmasked can send them back to the queue "+
			"that they were parked from with bulkRetry, or elsewhere with bulkMove, and then use queueDelete.",
		messages(q.Depth)).timed(settled)})
}
