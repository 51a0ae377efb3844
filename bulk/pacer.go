package bulk

import "time"

// LargestBatch bounds the messages in one batch.
const LargestBatch = 100_000

const (
	// hold is how long a batch should keep the broker's management lock.
	// Batches vary, so aiming below a quarter of a second keeps nearly all within it.
	hold = 200 * time.Millisecond

	smallestBatch, firstBatch = 10, 250
	// rescanEvery is how many batches share one measurement of the rescan.
	rescanEvery = 4
	// workPerRescan keeps the rescan, with its measurement, within half a batch's time.
	workPerRescan = 1.5
)

// pacer decides how large each batch is, and when it is sent.
type pacer struct {
	Pace
	// perMessage is the seconds that one message takes, and checks those that a
	// batch spends before it is sent. Both are smoothed.
	perMessage, checks float64
	// waits is the smoothed seconds from the start of a batch until it has its turn.
	waits float64
	// rescan is how long each batch takes to reach its first match.
	rescan  time.Duration
	last    int64
	batches int
	// tried is how many a trial of one message for each target has just moved. The next batch completes it.
	tried int64
	// due is when the rate allows the next batch.
	due time.Time
}

func (p *pacer) delay() time.Duration { return time.Until(p.due) }

func (p *pacer) rescanIsDue() bool { return p.BatchSize == nil && p.batches%rescanEvery == 1 }

func (p *pacer) size() int64 { return max(1, p.wholeSize()-p.tried) }

func (p *pacer) wholeSize() int64 {
	if p.BatchSize != nil {
		return int64(*p.BatchSize)
	}
	size := int64(firstBatch)
	if p.perMessage > 0 {
		// On a slow link the checks alone can take that long, and must not leave no time to work.
		work := max((hold - p.rescan).Seconds(), workPerRescan*p.rescan.Seconds(), p.checks)
		size = min(max(int64(work/p.perMessage), smallestBatch), 4*p.last, LargestBatch)
	}
	if p.RateLimit != nil {
		// Four batches a second keep the flow even, unless each has much to rescan, or waits long for its turn.
		size = min(size, max(1, int64(float64(*p.RateLimit)*max(0.25, 2*p.rescan.Seconds(), 3*p.waits))))
	}
	return size
}

// observe learns from a batch that has just ended.
func (p *pacer) observe(b *batch, moved int64) {
	// One message for each target says nothing of how long many take.
	trial := b.size() == int64(len(b.moves)) && p.perMessage == 0
	if trial && p.tried == 0 && moved < p.wholeSize() {
		p.tried = moved
		return
	}
	if p.RateLimit != nil && moved > 0 {
		p.due = b.began.Add(time.Duration(p.tried+moved) * time.Second / time.Duration(*p.RateLimit))
	}
	p.tried = 0
	if trial {
		return
	}
	p.batches++
	p.last = max(b.size(), p.last/2)
	if moved == 0 {
		return
	}
	took := b.answered.Sub(b.sent)
	smooth(&p.perMessage, max(took-p.rescan, took/4).Seconds()/float64(moved))
	smooth(&p.waits, b.sent.Sub(b.began).Seconds())
	smooth(&p.checks, b.checked.Sub(b.began).Seconds())
}

func smooth(average *float64, latest float64) {
	if *average == 0 {
		*average = latest
	}
	*average = (*average + latest) / 2
}
