package watch

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"fletch/broker"
)

func TestAHeadAgesOnlyWhileNothingLeavesAndHistoryAgrees(t *testing.T) {
	table, sentAt := newTable(), start.Add(-time.Minute)
	var ages []string
	age := func(s *Sample) string { return fmt.Sprint(s.OldestAgeSeconds()) }
	for i, step := range []struct {
		counters broker.Counters
		readHead bool
	}{
		{broker.Counters{Depth: 5}, false},
		{broker.Counters{Depth: 5}, true},
		{broker.Counters{Depth: 6, Added: 1}, false},
		{broker.Counters{Depth: 5, Added: 1, Acknowledged: 1}, false},
		{broker.Counters{Depth: 5, Added: 1, Acknowledged: 1}, false},
		{broker.Counters{Depth: 5, Added: 1, Acknowledged: 1}, true},
		{broker.Counters{Depth: 5, Added: 1, Acknowledged: 1, InFlight: 5}, false},
	} {
		q, now := queue("q", step.counters), start.Add(time.Duration(i)*10*time.Second)
		table.replace([]broker.Queue{q}, now)
		if step.readHead {
			table.setStates([]*broker.Queue{&q}, map[string]broker.QueueState{"q": {HeadSentAt: sentAt}}, now)
		}
		ages = append(ages, age(table.get("q")))
	}

	want := []string{"0 false", "70 true", "80 true", "80 true", "80 true", "110 true", "0 false"}
	var past []string
	for _, s := range table.history.past(Span{To: start.Add(time.Hour)}) {
		past = append(past, age(&s))
	}
	if !slices.Equal(ages, want) || !slices.Equal(past, want) {
		t.Errorf("got %q, and in history %q, want %q", ages, past, want)
	}
}

func TestARotaReadsTheNewAtOnceAndStarvesNobody(t *testing.T) {
	var r rota
	reads := map[string]int{}
	for round := range 30 {
		var wanted candidates
		for i := range 100 {
			name := fmt.Sprint(i)
			wanted.add(name, reads[name] > 0, i < 40)
		}
		picked := r.next(wanted, 30)
		if round > 0 && len(picked) != 30 || round == 0 && len(picked) != 100 {
			t.Fatalf("round %d has %d reads", round, len(picked))
		}
		for _, name := range picked {
			reads[name]++
		}
	}
	for i := range 100 {
		if n := reads[fmt.Sprint(i)]; n < 5 || i < 40 && n < 15 {
			t.Errorf("%d was read %d times", i, n)
		}
	}
}

func TestBusyQueuesHoldUpFewRequestsAndAreReadAgainAfterwards(t *testing.T) {
	for _, test := range []struct{ busy, known int }{{1, 249}, {2, 248}, {250, 0}} {
		synctest.Test(t, func(t *testing.T) {
			ended, known := make(chan struct{}), map[string]bool{}
			r := stateReader{
				read: func(_ context.Context, queues []*broker.Queue) (map[string]broker.QueueState, error) {
					states := map[string]broker.QueueState{}
					for _, q := range queues {
						if q.Incarnation < int64(test.busy) {
							<-ended
						}
						states[q.Name] = broker.QueueState{}
					}
					return states, nil
				},
				store: func(queues []*broker.Queue, states map[string]broker.QueueState, _ time.Time) {
					for _, q := range queues {
						delete(known, q.Name)
					}
					for name := range states {
						known[name] = true
					}
				},
			}
			round := func() {
				var queues []*broker.Queue
				for i := range int64(250) {
					queues = append(queues, &broker.Queue{QueueRef: broker.QueueRef{Name: fmt.Sprint(i)}, Incarnation: i})
				}
				if err := r.readAll(t.Context(), queues); err != nil {
					t.Fatal(err)
				}
			}

			for range 3 {
				round()
			}
			if len(known) != test.known || len(r.heldUp) > min(test.busy+1, mostHeldUp) {
				t.Errorf("with %d busy, %d are known and %d requests are out", test.busy, len(known), len(r.heldUp))
			}
			close(ended)
			r.requests.Wait()
			round()
			if len(known) != 250 {
				t.Errorf("afterwards %d are known", len(known))
			}
		})
	}
}
