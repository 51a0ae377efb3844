package bulk

import "testing"

func TestTheDepthOfABinTellsWhatBecameOfABatchWithNoAnswer(t *testing.T) {
	relay := &Destination{}
	for name, c := range map[string]struct {
		plan                   Plan
		held, done, taken, out int64
	}{
		"a park's batch has arrived":           {Plan{Fills: true, Progress: Progress{InBin: 10, Doubtful: 5}}, 15, 15, 15, 0},
		"or has not":                           {Plan{Fills: true, Progress: Progress{InBin: 10, Doubtful: 5}}, 10, 10, 10, 0},
		"a batch has left the bin":             {Plan{Empties: true, Progress: Progress{InBin: 20, Doubtful: 5}}, 15, 15, 15, 0},
		"a restart has lost more than that":    {Plan{Empties: true, Progress: Progress{InBin: 20, Doubtful: 5}}, 0, 15, 15, 0},
		"a transfer's batch has been staged":   {Plan{Fills: true, Relay: relay, Progress: Progress{Doubtful: 5}}, 5, 10, 15, 0},
		"a relay's batch is half acknowledged": {Plan{Fills: true, Relay: relay, Progress: Progress{InBin: 8, Relayed: Relayed{Out: 6}}}, 5, 13, 18, 3},
		"or not at all":                        {Plan{Empties: true, Relay: relay, Progress: Progress{InBin: 8, Relayed: Relayed{Out: 6}}}, 8, 10, 10, 6},
	} {
		a := &Action{Plan: &c.plan}
		a.Done.Value = 10
		a.recount(c.held)
		if a.Done.Value != c.done || a.Taken() != c.taken || a.Plan.Relayed.Out != c.out || a.Done.Exact != (c.out == 0) {
			t.Errorf("%s: done is %+v, with %d taken and %d out", name, a.Done, a.Taken(), a.Plan.Relayed.Out)
		}
	}
}
