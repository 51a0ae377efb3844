package bulk

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// speeds is how long a broker takes over the parts of a batch.
type speeds struct{ checks, rescan, perMessage time.Duration }

// sendBatches has a pacer size and time n batches, and returns their sizes. Call it in a synctest bubble.
func sendBatches(p *pacer, s speeds, n int) (sizes []int64) {
	for range n {
		time.Sleep(p.delay())
		if p.rescanIsDue() {
			p.rescan = s.rescan
		}
		began, size := time.Now(), p.size()
		time.Sleep(s.checks)
		sent := time.Now()
		time.Sleep(s.rescan + time.Duration(size)*s.perMessage)
		p.observe(&batch{moves: []batchMove{{count: size}}, began: began, checked: sent, sent: sent, answered: time.Now()}, size)
		sizes = append(sizes, size)
	}
	return sizes
}

func TestBatchesGrowToTheSizeThatSuitsTheBroker(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		pace   Pace
		speeds speeds
		want   int64
	}{
		"a fifth of a second of work":   {Pace{}, speeds{perMessage: ms / 10}, 2000},
		"less a short rescan":           {Pace{}, speeds{rescan: 50 * ms, perMessage: ms / 10}, 1500},
		"more work than a long rescan":  {Pace{}, speeds{rescan: time.Second, perMessage: ms / 10}, 15_000},
		"as much work as slow checks":   {Pace{}, speeds{checks: time.Second, perMessage: ms / 10}, 10_000},
		"never below the smallest":      {Pace{}, speeds{perMessage: time.Second}, smallestBatch},
		"never above the largest":       {Pace{}, speeds{perMessage: time.Nanosecond}, LargestBatch},
		"four a second at a given rate": {Pace{RateLimit: new(100)}, speeds{perMessage: ms / 10}, 25},
		"one at a time at a low rate":   {Pace{RateLimit: new(1)}, speeds{perMessage: ms / 10}, 1},
		"a given size, however slow":    {Pace{BatchSize: new(700)}, speeds{perMessage: time.Second}, 700},
	} {
		synctest.Test(t, func(t *testing.T) {
			sizes := sendBatches(&pacer{Pace: c.pace}, c.speeds, 30)
			if last := sizes[len(sizes)-1]; last < c.want*99/100 || last > c.want*101/100 || last == 0 {
				t.Errorf("%s: the sizes are %v, want them to reach %d", name, sizes, c.want)
			}
		})
	}
}

func TestBatchesGrowInStepsAndShrinkWhenTheBrokerSlows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pacer{}
		if got := sendBatches(p, speeds{perMessage: time.Microsecond}, 4); !slices.Equal(got, []int64{250, 1000, 4000, 16_000}) {
			t.Errorf("they grow by %v", got)
		}
		if got := sendBatches(p, speeds{perMessage: time.Millisecond}, 2); got[1] > 400 {
			t.Errorf("after one slow batch they are %v", got)
		}
	})
}

func TestARateIsKeptAndLostTimeIsNotMadeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, s := &pacer{Pace: Pace{RateLimit: new(100), BatchSize: new(50)}}, speeds{checks: time.Millisecond, perMessage: time.Millisecond}
		for _, stall := range []time.Duration{0, time.Minute} {
			time.Sleep(stall)
			started := time.Now()
			sendBatches(p, s, 10)
			time.Sleep(p.delay())
			if took := time.Since(started); took != 5*time.Second {
				t.Errorf("after a stall of %s, 500 messages took %s", stall, took)
			}
		}
		now := time.Now()
		p.observe(&batch{moves: []batchMove{{count: 50}}, began: now, checked: now, sent: now, answered: now}, 0)
		if p.delay() > 0 {
			t.Errorf("a batch that moved nothing costs %s", p.delay())
		}
	})
}

func TestTheBatchAfterATrialOfOneCompletesItAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, started := &pacer{Pace: Pace{RateLimit: new(10), BatchSize: new(50)}}, time.Now()
		p.observe(&batch{moves: []batchMove{{count: 1}}, began: started, checked: started, sent: started, answered: started}, 1)
		if got := sendBatches(p, speeds{}, 2); !slices.Equal(got, []int64{49, 50}) || time.Since(started) != 5*time.Second {
			t.Errorf("then came %v, after %s", got, time.Since(started))
		}
	})
}

func TestARateIsKeptThoughEachBatchWaitsLongForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, started := &pacer{Pace: Pace{RateLimit: new(200)}}, time.Now()
		var sent int64
		for _, size := range sendBatches(p, speeds{checks: 600 * time.Millisecond, perMessage: time.Millisecond / 10}, 30) {
			sent += size
		}
		time.Sleep(p.delay())
		if rate := float64(sent) / time.Since(started).Seconds(); rate < 180 || rate > 200 {
			t.Errorf("it has kept %.0f of 200 a second", rate)
		}
	})
}
