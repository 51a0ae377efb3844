package bulk

import (
	"testing"
	"time"

	"fletch/broker"
)

func queueOf(depth, added, acknowledged int64) broker.Queue {
	return broker.Queue{Counters: broker.Counters{Depth: depth, Added: added, Acknowledged: acknowledged}}
}

func TestABatchGoesByItsCountOnlyWhileNoArrivalCanTakeAnothersPlace(t *testing.T) {
	const deep = 3 * broker.DeepPaging
	alike, mixed := Fence{LastID: new(int64(9)), Alike: &Bounds{}}, Fence{LastID: new(int64(9))}
	miscounted := alike
	miscounted.Miscounted = true
	consumed := queueOf(900, 1000, 100)
	consumed.Consumers = 1
	for name, c := range map[string]struct {
		fence     Fence
		start     int64
		now       broker.Queue
		restarted bool
		want      method
	}{
		"idle":                                 {alike, 1000, queueOf(900, 1000, 100), false, byCount},
		"arrivals behind":                      {alike, 1000, queueOf(950, 1050, 100), false, byCount},
		"arrivals, and a count that may be up": {miscounted, 1000, queueOf(950, 1050, 100), false, byID},
		"mixed priorities":                     {mixed, 1000, queueOf(900, 1000, 100), false, byID},
		"others have taken some":               {alike, 1000, queueOf(899, 1000, 101), false, byID},
		"a consumer is attached":               {alike, 1000, consumed, false, byID},
		"the counters were reset":              {alike, 1000, queueOf(900, 900, 0), false, byID},
		"a restart that the counters hide":     {alike, 1000, queueOf(900, 1000, 100), true, byID},
		"deep, with arrivals":                  {Fence{}, deep, queueOf(deep, deep+100, 100), false, byPosition},
		"deep, near the end":                   {Fence{}, broker.DeepPaging + 200, queueOf(broker.DeepPaging+100, broker.DeepPaging+200, 100), false, byID},
	} {
		f := c.fence
		f.At, f.Depth, f.Added = time.Now().Add(-time.Minute), c.start, c.start
		reading := broker.Reading{Queues: []*broker.QueueConfig{{Queue: c.now}}, Paging: true, At: time.Now(), Uptime: time.Hour}
		if c.restarted {
			reading.Uptime = time.Second
		}
		if got := f.choose(f.since(reading, 100), &Plan{Paging: true}, 100, 250); got != c.want {
			t.Errorf("%s: the method is %d, want %d", name, got, c.want)
		}
	}
}

func TestAnActionFromBeforeFencesGoesOnOnlyWhereItsCountStillHolds(t *testing.T) {
	for name, c := range map[string]struct {
		filter string
		alike  bool
		now    broker.Queue
		goesOn bool
	}{
		"nothing has arrived":                  {"", false, queueOf(50, 100, 50), true},
		"arrivals behind":                      {"a = 1", true, queueOf(110, 120, 10), true},
		"arrivals of another priority":         {"", false, queueOf(110, 120, 10), false},
		"arrivals and a consumer":              {"", true, queueOf(80, 120, 40), true},
		"the same, with matches among others":  {"a = 1", true, queueOf(80, 120, 40), false},
		"a restart, and the depth is the same": {"", false, queueOf(90, 90, 0), true},
		"a restart, and some have gone":        {"", true, queueOf(70, 95, 25), false},
	} {
		f := &Fence{LastID: new(int64(9))}
		if c.alike {
			f.Alike = &Bounds{}
		}
		earlier := &Plan{Filter: c.filter, Progress: Progress{Most: 100, Added: 100}}
		if err := f.Inherit(earlier, c.now, 10); (err == nil) != c.goesOn {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
