package finding

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/watch"
)

var (
	start  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	limits = config.Default().Findings
)

// scene is a healthy queue, with its address and its broker, for a case to spoil.
type scene struct {
	b Broker
	a Address
	q Queue
}

func sample(name string, purpose watch.Purpose) *watch.Sample {
	ref := broker.QueueRef{Name: name, Address: name, RoutingType: broker.Anycast}
	return &watch.Sample{Broker: "one", Queue: broker.Queue{QueueRef: ref, Incarnation: 1, Durable: true}, Time: start, Purpose: purpose}
}

func newScene() *scene {
	s := sample("orders", watch.Work)
	return &scene{
		b: Broker{Name: "one"},
		a: Address{Name: "orders", Settings: &broker.Settings{}, Queues: []*watch.Sample{s}},
		q: Queue{Sample: s, IsPaused: new(false)},
	}
}

func (s *scene) holds(waiting, inFlight int64, consumers ...broker.Consumer) {
	s.q.Depth, s.q.InFlight, s.q.Consumers, s.q.Clients = waiting+inFlight, inFlight, len(consumers), consumers
}

func (s *scene) limited(policy string, used int64) {
	s.a.Settings.AddressFullMessagePolicy, s.a.Settings.MaxSizeBytes, s.a.Load.AddressSize = policy, 100, used
}

func (s *scene) sibling(name string, routingType broker.RoutingType, filter string) {
	s.q.Purpose = watch.DeadLetter
	other := sample(name, watch.DeadLetter)
	other.RoutingType, other.Filter, other.Depth = routingType, filter, 1
	s.a.Queues = append(s.a.Queues, other)
}

func summary(findings []Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Code))
	}
	return strings.Join(lines, ", ")
}

func TestOneLookAtAQueue(t *testing.T) {
	working, hung := broker.Consumer{InFlight: 1}, broker.Consumer{InFlight: 1, StillFor: time.Minute}
	picky, longAgo := broker.Consumer{Filter: "card = 'secret'"}, start.Add(-time.Hour)
	for name, test := range map[string]struct {
		spoil func(*scene)
		want  string
	}{
		"idle":                  {func(*scene) {}, ""},
		"busy":                  {func(s *scene) { s.holds(500, 1, working); s.q.StillSince = start }, ""},
		"an idle backlog":       {func(s *scene) { s.holds(5, 0) }, "INFO NO_CONSUMER"},
		"paging":                {func(s *scene) { s.limited("PAGE", 200); s.a.Load.Paging = true }, "INFO PAGING"},
		"paused and empty":      {func(s *scene) { s.q.IsPaused = new(true) }, "INFO QUEUE_PAUSED"},
		"paused, so not hung":   {func(s *scene) { s.holds(5, 0, picky); s.q.IsPaused, s.q.StillSince = new(true), longAgo }, "WARNING QUEUE_PAUSED"},
		"under a bulk action":   {func(s *scene) { s.holds(5, 1, hung); s.q.IsPaused = nil }, ""},
		"one of two hangs":      {func(s *scene) { s.holds(0, 2, working, hung) }, "CRITICAL CONSUMERS_STALLED"},
		"never commits":         {func(s *scene) { s.holds(0, 1, working); s.q.StillSince = longAgo }, "CRITICAL CONSUMERS_STALLED"},
		"held in doubt":         {func(s *scene) { s.holds(0, 1, hung); s.q.Held = 1 }, "WARNING HELD_BY_TRANSACTION"},
		"selects nothing":       {func(s *scene) { s.holds(5, 0, picky); s.q.StillSince = longAgo }, "WARNING FILTER_SELECTS_NOTHING"},
		"selects some":          {func(s *scene) { s.holds(5, 0, picky); s.q.StillSince = start }, ""},
		"asks for nothing":      {func(s *scene) { s.holds(5, 0, picky, broker.Consumer{}); s.q.StillSince = longAgo }, "WARNING CONSUMERS_STALLED"},
		"keeps its last values": {func(s *scene) { s.holds(5, 0, picky); s.q.StillSince, s.q.HasRules.LastValue = longAgo, true }, ""},
		"an old head":           {func(s *scene) { s.holds(5, 1, working); s.q.OldestSentAt = longAgo }, "WARNING OLD_MESSAGE"},
		"an old dead letter":    {func(s *scene) { s.holds(5, 1, working); s.q.OldestSentAt, s.q.Purpose = longAgo, watch.DeadLetter }, ""},
		"disabled":              {func(s *scene) { s.q.HasRules.Disabled = true }, "WARNING DROPS_ARRIVALS"},
		"purging":               {func(s *scene) { s.q.HasRules.PurgeOnNoConsumers = true }, "INFO DROPS_ARRIVALS"},
		"room left":             {func(s *scene) { s.limited("BLOCK", 89) }, ""},
		"nearly full":           {func(s *scene) { s.limited("FAIL", 90) }, "WARNING ADDRESS_NEARLY_FULL"},
		"full and blocking":     {func(s *scene) { s.limited("BLOCK", 100) }, "CRITICAL ADDRESS_BLOCKED"},
		"full, not paging":      {func(s *scene) { s.limited("DROP", 100); s.a.Load.Paging = true }, "CRITICAL ADDRESS_FULL"},
		"out of pages": {func(s *scene) {
			s.holds(9, 1, working)
			s.a.Load.Paging, s.a.Settings.PageFullMessagePolicy, s.a.Settings.PageLimitMessages = true, "DROP", 10
		}, "CRITICAL ADDRESS_FULL, INFO PAGING"},
		"disk nearly full":     {func(s *scene) { s.b.DiskLimitUsed = 0.9 }, "WARNING DISK_NEARLY_FULL"},
		"disk full":            {func(s *scene) { s.b.DiskLimitUsed = 1 }, "CRITICAL DISK_FULL"},
		"memory, and all page": {func(s *scene) { s.b.AddressMemoryUsage = new(1.0) }, "INFO MEMORY_FULL"},
		"a twin":               {func(s *scene) { s.sibling("DLQ.a", broker.Multicast, "a") }, "WARNING TWIN_QUEUE"},
		"taking turns":         {func(s *scene) { s.sibling("other", broker.Anycast, "") }, ""},
		"each its own origin":  {func(s *scene) { s.sibling("DLQ.a", broker.Multicast, "a"); s.q.Filter = "b" }, ""},
		"a subscriber":         {func(s *scene) { s.sibling("alerts", broker.Multicast, ""); s.a.Queues[1].Consumers = 1 }, ""},
	} {
		s := newScene()
		test.spoil(s)
		findings := NewExaminer(limits).Explain(s.b, s.a, s.q)
		if got := summary(findings); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		for _, f := range findings {
			if strings.Contains(f.Message, "secret") || strings.Contains(f.Message, "DLQ.a") || strings.Contains(f.Message, "%!") {
				t.Errorf("%s: a stranger is told %q", name, f.Message)
			}
		}
	}
}

func TestTenMinutesOfAQueue(t *testing.T) {
	const looks = 120
	consumed := func(depth func(look int64) int64) func(*scene, int64) {
		return func(s *scene, look int64) { s.holds(depth(look), 1, broker.Consumer{}) }
	}
	for name, test := range map[string]struct {
		change func(s *scene, look int64)
		want   string
	}{
		"growing":           {consumed(func(n int64) int64 { return 10 * n }), "WARNING BACKLOG_GROWING"},
		"growing in bursts": {consumed(func(n int64) int64 { return 200*(n/12) - 5*(n%12) + 60 }), "WARNING BACKLOG_GROWING"},
		"growing a little":  {consumed(func(n int64) int64 { return n / 2 }), ""},
		"drained in turns":  {consumed(func(n int64) int64 { return 1000 * (n % 30) }), ""},
		"one jump":          {consumed(func(n int64) int64 { return 10_000 * min(n, 3) }), ""},
		"deep and draining": {consumed(func(n int64) int64 { return 10_000 - n }), ""},
		"filled once":       {func(s *scene, n int64) { s.q.Added = min(n, 3); s.q.Depth = s.q.Added }, "INFO NO_CONSUMER"},
		"fed, not consumed": {func(s *scene, n int64) { s.q.Added, s.q.Depth = n, n }, "WARNING NO_CONSUMER"},
		"left":              {func(s *scene, n int64) { s.q.Depth, s.q.Consumers = 5, int(1-min(n, 1)) }, "WARNING NO_CONSUMER"},
		"left, and fed":     {func(s *scene, n int64) { s.q.Added, s.q.Depth, s.q.Consumers = n, n, int(1-min(n, 1)) }, "CRITICAL NO_CONSUMER"},
		"dead letters come": {func(s *scene, n int64) { s.q.Purpose, s.q.Added = watch.DeadLetter, n/50 }, "WARNING DEAD_LETTERS_ARRIVING"},
		"dead letters came": {func(s *scene, n int64) { s.q.Purpose, s.q.Added, s.q.Depth = watch.DeadLetter, min(n, 9), 9 }, "INFO NO_CONSUMER"},
		"they are reloaded after a restart": {func(s *scene, n int64) {
			s.q.Purpose, s.q.Added, s.b.Unlisted = watch.DeadLetter, n/100, nil
			if n == 99 {
				s.b.Unlisted = broker.NoQueue("", "")
			}
		}, ""},
		"dead letters are lost": {func(s *scene, n int64) { s.a.LosesDeadLetters, s.q.Consumers, s.q.Killed = true, 1, n }, "CRITICAL NO_DEAD_LETTER_ADDRESS"},
		"deleted in bulk":       {func(s *scene, n int64) { s.a.LosesDeadLetters, s.q.Killed = true, n }, "INFO NO_DEAD_LETTER_ADDRESS"},
		"expiring as meant":     {func(s *scene, n int64) { s.a.LosesExpired, s.q.Expired = true, n }, "INFO NO_EXPIRY_ADDRESS"},
		"unrouted": {func(s *scene, n int64) {
			s.a.Load = broker.AddressLoad{RoutingTypes: []broker.RoutingType{broker.Anycast}, UnRoutedMessageCount: n}
		}, "CRITICAL DROPS_UNROUTED"},
		"unrouted long ago":      {func(s *scene, _ int64) { s.a.Load.UnRoutedMessageCount = 7 }, ""},
		"a topic's filters":      {func(s *scene, n int64) { s.a.Load.UnRoutedMessageCount = n }, "INFO DROPS_UNROUTED"},
		"taken by a divert":      {func(s *scene, n int64) { s.a.Load.UnRoutedMessageCount, s.a.Diverts = n, make([]broker.Divert, 1) }, ""},
		"memory, and one blocks": {func(s *scene, _ int64) { s.limited("BLOCK", 0); s.b.AddressMemoryUsage = new(0.95) }, "WARNING MEMORY_NEARLY_FULL"},
	} {
		s, e := newScene(), NewExaminer(limits)
		for look := range int64(looks) {
			s.q.Time = start.Add(time.Duration(look) * 5 * time.Second)
			test.change(s, look)
			e.Examine(s.b, s.a.Queues, &watch.Inspection{
				Settings:  map[string]*broker.Settings{"orders": s.a.Settings},
				Addresses: map[string]*broker.AddressLoad{"orders": &s.a.Load},
			}, s.q.Time)
		}
		if got := summary(e.Explain(s.b, s.a, s.q)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
