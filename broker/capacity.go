package broker

import "cmp"

// memoryPerMessage is about what the broker counts for a message beside its own bytes.
const memoryPerMessage = 1024

// capacity is the settings that bound an address. A limit below 1 is none.
type capacity struct {
	// AddressFullMessagePolicy says what happens past the next two, or past the broker's global limit.
	AddressFullMessagePolicy      string
	MaxSizeBytes, MaxSizeMessages int64
	// DiskFullMessagePolicy says what happens while the disk is full, before the above is looked at.
	DiskFullMessagePolicy string
	// PageFullMessagePolicy says what happens past the next two, which bound the page files.
	PageFullMessagePolicy             string
	PageLimitBytes, PageLimitMessages int64
	// These bound what a queue reads ahead from page files. In bytes that is two pages unless it is set.
	MaxReadPageMessages, PageSizeBytes int64
	MaxReadPageBytes                   *int64
}

// IsDeep reports whether, with so many messages before it, a new one certainly lies in a page file.
func (a Address) IsDeep(before int64) bool {
	return a.Paging && before > DeepPaging && a.readsLittleAhead()
}

// readsLittleAhead reports whether a paging queue keeps well under DeepPaging of its messages in memory.
func (c capacity) readsLittleAhead() bool {
	const defaultPageSize, leastPerMessage = 10 << 20, 512
	bytes := *cmp.Or(c.MaxReadPageBytes, new(2*cmp.Or(c.PageSizeBytes, defaultPageSize)))
	return bytes > 0 && bytes/leastPerMessage <= DeepPaging/2 || c.MaxReadPageMessages > 0 && c.MaxReadPageMessages <= DeepPaging/2
}

// usage is what an address, and its broker as a whole, hold now.
type usage struct {
	AddressSize, NumberOfPages, NumberOfBytesPerPage int64
	AddressMemoryUsage, GlobalMaxSize                int64
	disk
}

// disk is how full a broker's disk is, from 0 to 1, and may be, in percent. Neither is above 0 if it is not watched.
type disk struct {
	DiskStoreUsage float64
	MaxDiskUsage   int
}

// limitUsed is 1 or more for a disk that is full.
func (d disk) limitUsed() float64 {
	if d.MaxDiskUsage <= 0 {
		return 0
	}
	return d.DiskStoreUsage * 100 / float64(d.MaxDiskUsage)
}

// DiskFull reports whether the broker's disk is over max-disk-usage. Every address is then full, and producers are stopped.
func (a Address) DiskFull() bool { return a.usage.limitUsed() >= 1 }

func reaches(amount, limit int64) bool { return limit > 0 && amount >= limit }

func turnsAway(policy string) bool { return policy == "DROP" || policy == "FAIL" }

// Limited reports whether the address turns messages away when it is full.
func (a Address) Limited() bool {
	return turnsAway(a.AddressFullMessagePolicy) || turnsAway(a.PageFullMessagePolicy) || turnsAway(a.DiskFullMessagePolicy)
}

// Overflows returns the policy, DROP or FAIL, that the last of n more messages
// would meet at an address with these queues, or "" if there is room. The size
// of that last one does not count: the broker takes any message until it is full.
func (a Address) Overflows(queues []QueueConfig, n, bytesEach int64) (policy string) {
	var all, deepest int64
	for _, q := range queues {
		all, deepest = all+q.Depth, max(deepest, q.Depth)
	}
	earlier := max(0, n-1)
	bytes := earlier * bytesEach
	memory := bytes + earlier*memoryPerMessage
	u := a.usage
	full := reaches(u.AddressSize+memory, a.MaxSizeBytes) || reaches(all+earlier, a.MaxSizeMessages) || reaches(u.AddressMemoryUsage+memory, u.GlobalMaxSize)
	switch {
	case turnsAway(a.DiskFullMessagePolicy) && a.DiskFull():
		return a.DiskFullMessagePolicy
	case turnsAway(a.AddressFullMessagePolicy) && (full || a.DiskFull()):
		return a.AddressFullMessagePolicy
	case turnsAway(a.PageFullMessagePolicy) && (full || a.Paging) &&
		(reaches(deepest+earlier, a.PageLimitMessages) || reaches(u.NumberOfPages*u.NumberOfBytesPerPage+bytes, a.PageLimitBytes)):
		return a.PageFullMessagePolicy
	}
	return ""
}
