package broker

import "testing"

func TestAnAddressOverflowsOnceTheMessagesBeforeTheLastHaveFilledIt(t *testing.T) {
	drops := func(c capacity) capacity {
		c.AddressFullMessagePolicy = "DROP"
		return c
	}
	pagesThenFails := capacity{AddressFullMessagePolicy: "PAGE", MaxSizeMessages: 4, PageFullMessagePolicy: "FAIL", PageLimitMessages: 6}
	pageBytes := capacity{PageFullMessagePolicy: "DROP", PageLimitBytes: 1000}
	for name, c := range map[string]struct {
		limits       capacity
		usage        usage
		paging       bool
		depths       []int64
		n, bytesEach int64
		want         string
	}{
		"no limit":                  {limits: drops(capacity{MaxSizeBytes: -1}), n: 1e6, bytesEach: 1e6},
		"a policy that keeps":       {limits: capacity{AddressFullMessagePolicy: "BLOCK", MaxSizeMessages: 1}, n: 9},
		"one larger than the limit": {limits: drops(capacity{MaxSizeBytes: 2000}), n: 1, bytesEach: 5000},
		"a second after it":         {limits: drops(capacity{MaxSizeBytes: 2000}), n: 2, bytesEach: 5000, want: "DROP"},
		"empty ones take memory":    {limits: drops(capacity{MaxSizeBytes: 2000}), n: 3, want: "DROP"},
		"full already":              {limits: drops(capacity{MaxSizeBytes: 2000}), usage: usage{AddressSize: 2000}, n: 1, want: "DROP"},
		"just room":                 {limits: drops(capacity{MaxSizeMessages: 5}), depths: []int64{1, 2}, n: 2},
		"all queues count":          {limits: drops(capacity{MaxSizeMessages: 5}), depths: []int64{1, 2}, n: 3, want: "DROP"},
		"the broker is full":        {limits: drops(capacity{}), usage: usage{AddressMemoryUsage: 9, GlobalMaxSize: 9}, n: 1, want: "DROP"},
		"the deepest queue's pages": {limits: pagesThenFails, depths: []int64{5, 5}, n: 1},
		"past the page limit":       {limits: pagesThenFails, depths: []int64{5, 5}, n: 2, want: "FAIL"},
		"full page files":           {limits: pageBytes, usage: usage{NumberOfPages: 2, NumberOfBytesPerPage: 500}, paging: true, n: 1, want: "DROP"},
		"a page limit, not paging":  {limits: pageBytes, n: 9, bytesEach: 1000},
	} {
		queues := make([]QueueConfig, len(c.depths))
		for i, depth := range c.depths {
			queues[i].Depth = depth
		}
		address := Address{Paging: c.paging, Settings: Settings{capacity: c.limits}, usage: c.usage}
		if got := address.Overflows(queues, c.n, c.bytesEach); got != c.want || got != "" && !address.Limited() {
			t.Errorf("%s: got %q, want %q; limited is %v", name, got, c.want, address.Limited())
		}
	}
}

func TestAQueueIsDeepOnlyIfItCannotHaveReadThatFarAhead(t *testing.T) {
	unbounded := new(int64(-1))
	for name, c := range map[string]struct {
		limits       capacity
		before       int64
		paging, want bool
	}{
		"small pages":            {capacity{PageSizeBytes: 10_000}, DeepPaging + 1, true, true},
		"not paging":             {capacity{PageSizeBytes: 10_000}, DeepPaging + 1, false, false},
		"too few":                {capacity{PageSizeBytes: 10_000}, DeepPaging, true, false},
		"huge pages":             {capacity{PageSizeBytes: 1 << 30}, DeepPaging + 1, true, false},
		"no bound on reading":    {capacity{MaxReadPageBytes: unbounded}, DeepPaging + 1, true, false},
		"a bound in its numbers": {capacity{MaxReadPageBytes: unbounded, MaxReadPageMessages: 10}, DeepPaging + 1, true, true},
	} {
		if got := (Address{Paging: c.paging, Settings: Settings{capacity: c.limits}}).IsDeep(c.before); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
