package watch

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fletch/broker"
)

// These tests stand in for the hours that one through the API cannot wait.

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newTable() *table {
	return &table{shortestSpan: time.Second / 2, samples: map[string]*Sample{}, gone: map[string]time.Time{}, sorted: map[Order][]*Sample{}, history: NewHistory("test", "one")}
}

func queue(name string, c broker.Counters) broker.Queue {
	return broker.Queue{QueueRef: broker.QueueRef{Name: name, Address: name}, Counters: c}
}

func (h *History) past(span Span) (all []Sample) {
	for samples := range h.Queues(func(*broker.Queue, Purpose) bool { return true }, span) {
		all = append(all, samples...)
	}
	return all
}

func (s *series) size() int {
	n := len(s.open.data)
	for _, c := range s.closed {
		n += len(c.data)
	}
	return n
}

func describe(s Sample) string {
	rates := "no rates"
	if s.InRate != nil {
		rates = fmt.Sprintf(" %v %v", *s.InRate, *s.OutRate)
	}
	return fmt.Sprint(s.Time.UnixMilli(), s.Counters, rates)
}

func TestHistoryGivesBackEverySweptSampleAndEachStepsDeepest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, now, counters := newTable(), start, broker.Counters{}
		var want []Sample
		for range rapid.IntRange(1, 300).Draw(t, "sweeps") {
			now = now.Add(time.Duration(rapid.IntRange(1000, 9000).Draw(t, "ms")) * time.Millisecond)
			switch n := rapid.Int64Range(0, 1<<20).Draw(t, "n"); rapid.IntRange(0, 9).Draw(t, "event") {
			case 0, 1:
				counters.Depth, counters.Added, counters.Bytes = counters.Depth+n, counters.Added+n, n<<20
			case 2:
				counters.Depth, counters.Killed, counters.Consumers = 0, counters.Killed+counters.Depth, int(n%7)
			case 3:
				counters = broker.Counters{Scheduled: n, InFlight: n + 1, Expired: n + 2, Acknowledged: n + 3}
			case 4:
				table.markStale()
				continue
			}
			table.replace([]broker.Queue{queue("q", counters)}, now)
			want = append(want, *table.get("q"))
		}

		got := table.history.past(Span{To: now})
		if len(got) != len(want) {
			t.Fatalf("got %d samples, want %d", len(got), len(want))
		}
		for i := range got {
			if describe(got[i]) != describe(want[i]) {
				t.Fatalf("sample %d is %s, want %s", i, describe(got[i]), describe(want[i]))
			}
		}
		deepest := map[time.Time]int64{}
		for _, s := range want {
			step := s.Time.Truncate(time.Minute)
			deepest[step] = max(deepest[step], s.Depth)
		}
		thinned := table.history.past(Span{To: now, Step: time.Minute})
		for _, s := range thinned {
			if want := deepest[s.Time.UTC().Truncate(time.Minute)]; s.Depth != want || len(thinned) != len(deepest) {
				t.Fatalf("got %d rows with %s, want %d with a depth of %d", len(thinned), describe(s), len(deepest), want)
			}
		}
	})
}

func TestHistoryHoldsAnHourInBoundedMemoryAndNothingForAnIdleQueue(t *testing.T) {
	table, now := newTable(), start
	var sizes []int
	for i := range int64(5 * 3600) {
		now = now.Add(time.Second)
		table.replace([]broker.Queue{queue("idle", broker.Counters{Depth: 7}), queue("busy", broker.Counters{Depth: i % 100, Added: i}), queue(fmt.Sprint("brief", i/2), broker.Counters{})}, now)
		for read := range 3 {
			table.put(queue("busy", broker.Counters{Depth: i%100 + int64(read%2), Added: i}), now.Add(time.Duration(read+1)*time.Millisecond))
		}
		if i%3600 == 3599 {
			sizes = append(sizes, table.history.live["busy"].size())
		}
	}

	h := table.history
	if sizes[4] > sizes[1]+2*chunkBytes || h.live["idle"].size() > 20 || len(h.sweeps) > 4000 || len(h.ended) > 2000 {
		t.Errorf("a busy queue took %v bytes hour by hour, and an idle one %d; %d sweeps and %d deleted queues are kept", sizes, h.live["idle"].size(), len(h.sweeps), len(h.ended))
	}
	rows := map[string]int{}
	for _, s := range h.past(Span{From: now.Add(-time.Hour), To: now.Add(time.Second)}) {
		if rows[s.Name]++; s.Name == "busy" && s.Depth != s.Added%100+1 {
			t.Fatalf("%s is not the deepest of its second", describe(s))
		}
	}
	if rows["idle"] != 3601 || rows["busy"] != 3601 {
		t.Errorf("the last hour has %d rows of the idle queue and %d of the busy one", rows["idle"], rows["busy"])
	}
}

func TestAQueueThatIsMadeAgainHasNoRowsWhileItWasGoneAndKeepsEachAddress(t *testing.T) {
	table, q := newTable(), queue("q", broker.Counters{})
	moved := q
	moved.Address = "elsewhere"
	for i, queues := range [][]broker.Queue{{q}, nil, nil, {q}, {moved}} {
		table.replace(queues, start.Add(time.Duration(i)*time.Second))
	}
	var got []string
	for _, s := range table.history.past(Span{To: start.Add(time.Hour)}) {
		got = append(got, fmt.Sprint(s.Time.Sub(start), " ", s.Address))
	}
	if want := []string{"4s elsewhere", "0s q", "3s q"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
