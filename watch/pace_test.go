package watch

import (
	"testing"
	"time"
)

func TestSweepsKeepABrokerBusyAtMostATenthOfTheTime(t *testing.T) {
	const ms = time.Millisecond
	for _, cycle := range [][]time.Duration{{10 * ms}, {3000 * ms}, {400 * ms, 1400 * ms}, {900 * ms, 1000 * ms, 3000 * ms}, {10 * ms, 8000 * ms}} {
		pace := sweepPace{interval: 5 * time.Second}
		var busy, rest time.Duration
		for i := range 600 {
			took := cycle[i%len(cycle)]
			busy, rest = busy+took, rest+pace.restAfter(took)
		}
		if share := busy.Seconds() / (busy + rest).Seconds(); share > 0.101 || share < 0.09 && busy+rest > 600*pace.interval {
			t.Errorf("sweeps of %v take %.3f of the time", cycle, share)
		}
	}
}

func TestOneSlowSweepDoesNotStopSweepsForLong(t *testing.T) {
	pace := sweepPace{interval: 5 * time.Second}
	for _, took := range []time.Duration{time.Millisecond, time.Minute, time.Millisecond, time.Millisecond} {
		if rest := pace.restAfter(took); rest > 2*pace.interval {
			t.Errorf("after a sweep of %v the rest is %v", took, rest)
		}
	}
}
