package broker

import "time"

// Run is one life of a node's process, as far as fletch has seen it active.
// Neither a URL nor a node id tells two processes apart, but their start does.
// The zero Run is unknown.
type Run struct {
	NodeID string
	// It started between these two, in epoch milliseconds by its own clock.
	earliest, latest int64
	// By fletch's clock, it was active at or before first, and at or after last.
	first, last time.Time
}

// runAttributes is read with errors ignored, so any value may stand for an exception.
type runAttributes struct {
	NodeID                          any
	UptimeMillis, CurrentTimeMillis int64
}

var runAttributeNames = []string{"NodeID", "UptimeMillis", "CurrentTimeMillis"}

func (a runAttributes) nodeID() string {
	if exceptionIn(a.NodeID) != "" {
		return ""
	}
	id, _ := a.NodeID.(string)
	return id
}

// run allows for the broker having read its two clocks at any two moments of the request.
func (a runAttributes) run(asked, answered time.Time) Run {
	if a.nodeID() == "" || a.UptimeMillis == 0 || a.CurrentTimeMillis == 0 {
		return Run{}
	}
	const rounding = 2
	start, doubt := a.CurrentTimeMillis-a.UptimeMillis, answered.Sub(asked).Milliseconds()+rounding
	return Run{NodeID: a.nodeID(), earliest: start - doubt, latest: start + doubt, first: answered, last: asked}
}

// After joins a reading to the one before it, if both are of one run.
func (r Run) After(before Run) Run {
	if r.NodeID == before.NodeID && r.mayStartWith(before) {
		r.earliest, r.latest, r.first = max(r.earliest, before.earliest), min(r.latest, before.latest), before.first
	}
	return r
}

func (r Run) mayStartWith(other Run) bool {
	return r.earliest <= other.latest && other.earliest <= r.latest
}

// Twins reports whether these are two processes with one node id.
func (r Run) Twins(other Run) bool {
	return r.NodeID != "" && r.NodeID == other.NodeID && !r.mayStartWith(other)
}

// Rivals reports whether twins were certainly active at once. One that took over
// from the other, or is its restart, is no rival.
func (r Run) Rivals(other Run) bool {
	return r.Twins(other) && r.last.After(other.first) && other.last.After(r.first)
}
