package broker

// The most paged messages that one call may make a broker before SinceDeepActions load into its heap.
const (
	mostMessagesLoaded = 10_000
	mostBytesLoaded    = 32 << 20
)

// LoadsWhatItPasses reports whether an action keeps in the broker's heap each paged message of this address that it passes over.
func (a Address) LoadsWhatItPasses(version Version) bool {
	return a.Paging && version.Before(SinceDeepActions)
}

// FillsHeap reports whether passing over so many of a queue's messages could bring the broker down.
func (a Address) FillsHeap(version Version, q Queue, passed int64) bool {
	return a.LoadsWhatItPasses(version) && passed > q.MostLoaded()
}

// MostLoaded is how many of the queue's paged messages one action may bring into the broker's heap.
func (c Counters) MostLoaded() int64 {
	return min(mostMessagesLoaded, mostBytesLoaded/max(1, c.BytesEach()))
}
