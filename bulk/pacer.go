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
	// workPerRescan keeps the rescan, with its measurement, within half a batch's time. Near the end of a scan, leastWork will do.
	workPerRescan, leastWork = 1.5, 0.25
)

// pacer decides how large each batch is, and when it is sent.
type pacer struct {
	Pace
	// perMessage is the seconds that one message takes, and checks those that a
	// batch spends before it is sent. Both are smoothed.
	perMessage, checks float64
	// waits is the smoothed seconds from the start of a batch until it has its turn.
	waits float64
	// rescan is how long each batch takes to reach its first match, and scan how long it took to count them all.
	// Others have had to wait for that count, so a batch may take as long.
	rescan, scan time.Duration
	last         int64
	batches      int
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
		size = min(max(int64(p.work()/p.perMessage), smallestBatch), 4*p.last, LargestBatch)
	}
	if p.RateLimit != nil {
		// Four batches a second keep the flow even, unless each has much to rescan, or waits long for its turn.
		size = min(size, max(1, int64(float64(*p.RateLimit)*max(0.25, 2*p.rescan.Seconds(), 3*p.waits))))
	}
	return size
}

// work is the seconds that a batch should spend on its own messages.
func (p *pacer) work() float64 {
	worthwhile := workPerRescan * p.rescan.Seconds()
	if p.scan > 0 {
		worthwhile = max((p.scan - p.rescan).Seconds(), leastWork*p.rescan.Seconds())
	}
	// On a slow link the checks alone can take that long, and must not leave no time to work.
	return max((hold - p.rescan).Seconds(), worthwhile, p.checks)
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
	smooth(&p.perMessage, max(took-p.rescan, took/10).Seconds()/float64(moved))
	smooth(&p.waits, b.sent.Sub(b.began).Seconds())
	smooth(&p.checks, b.checked.Sub(b.began).Seconds())
}

// passOver lengthens the rescan by what a batch is likely to have left behind, until that is measured again.
func (p *pacer) passOver(moved, remaining int64) {
	if moved > 0 && p.scan > p.rescan {
		p.rescan += time.Duration(float64(p.scan-p.rescan) * float64(moved) / float64(moved+max(0, remaining)))
	}
}

func smooth(average *float64, latest float64) {
	if *average == 0 {
		*average = latest
	}
	*average = (*average + latest) / 2
}
