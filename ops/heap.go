package ops

import "fletch/broker"

// The most paged messages that one call may make a broker before SinceDeepActions load into its heap.
const (
	mostMessagesLoaded = 10_000
	mostBytesLoaded    = 32 << 20
)

// fillsHeap reports whether passing over so many of a queue's messages could bring the broker down.
func fillsHeap(version broker.Version, address broker.Address, q broker.Queue, passed int64) bool {
	return loadsWhatItPasses(version, address) && (passed > mostMessagesLoaded || bytesOf(q, passed) > mostBytesLoaded)
}

func loadsWhatItPasses(version broker.Version, address broker.Address) bool {
	return address.Paging && version.Before(broker.SinceDeepActions)
}

// bytesOf estimates the size of n of a queue's messages.
func bytesOf(q broker.Queue, n int64) int64 { return q.Bytes / max(1, q.Depth) * n }
