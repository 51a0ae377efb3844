package broker

import (
	"testing"
	"time"
)

// seen is a run that started at a millisecond, as polls at these seconds find it.
// The broker pauses for 40 of each poll's 50 ms between reading its two clocks.
func seen(nodeID string, started int64, seconds ...int64) Run {
	var run Run
	for i, second := range seconds {
		asked, pause := time.Unix(second, 0), int64(40*(i%2))
		a := runAttributes{NodeID: nodeID, UptimeMillis: asked.UnixMilli() - started, CurrentTimeMillis: asked.UnixMilli() + pause}
		run = a.run(asked, asked.Add(50*time.Millisecond)).After(run)
	}
	return run
}

func TestOnlyTwoProcessesThatAreActiveAtOnceWithOneNodeIDAreRivals(t *testing.T) {
	const denied = "ERROR: no access (class java.lang.SecurityException)"
	for name, c := range map[string]struct {
		a, b   Run
		rivals bool
	}{
		"both active":                 {seen("n", 1000, 10, 12), seen("n", 1200, 11), true},
		"one process under two names": {seen("n", 1000, 10, 12), seen("n", 1000, 9, 11, 13), false},
		"two nodes of a cluster":      {seen("n", 1000, 10, 12), seen("m", 5000, 11, 13), false},
		"a failover, or a restart":    {seen("n", 1000, 10, 12), seen("n", 5000, 13, 14), false},
		"a restart between two polls": {seen("n", 12_500, 13).After(seen("n", 1000, 10)), seen("n", 1000, 9, 12), false},
		"neither says its node id":    {seen(denied, 1000, 10, 12), seen(denied, 5000, 11, 13), false},
	} {
		if c.a.Rivals(c.b) != c.rivals || c.b.Rivals(c.a) != c.rivals {
			t.Errorf("%s: want rivals to be %v", name, c.rivals)
		}
	}
}
