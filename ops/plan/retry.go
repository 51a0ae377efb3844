package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

const (
	// mostOrigins bounds the queues that one retry sends to.
	mostOrigins = 500
	// originsNamed bounds those that its notice lists.
	originsNamed = 20
	// headSample is how many messages planFromHead reads, and fewOrigins the most that it takes on.
	headSample, fewOrigins = 100, 10
)

var retry = Kind{
	Name:       bulk.Retry,
	Action:     gate.Action{Name: "bulkRetry", Permission: policy.MessagesWrite, TakesOut: true},
	canBePaced: true, returnsHome: true, onlyHides: true,
	dropsScheduled: func(broker.Version) bool { return true },
	checkForm:      checkRetryForm,
	shortcut:       (*planner).planFromHead, count: (*planner).countOrigins, plan: (*planner).planRetry,
	recheckTarget: recheckHome, call: callRetry,
	checkPick: (*planner).checkPickHasHome,
	harmsByID: func(p *planner) bool { return p.address.FillsHeap(p.version, p.Queue, p.Queue.Depth) },
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.RetryMessage(ctx, a.Source, id)
	},
}

func checkRetryForm(paced bool, match selector.Selector, version broker.Version) *report.Error {
	if paced || match.IsEmpty() || !version.Before(broker.SinceFilteredRetry) {
		return nil
	}
	remedy := "Give `pace: {}`: the paced form works there"
	if version.Before(broker.SinceCountedMove) {
		remedy = "Retry with `all: true`, or use bulkMove to the original queue"
	}
	return report.Errorf(report.Unsupported, "A retry by selector in one go needs Artemis %s, and this broker runs %s. %s.", broker.SinceFilteredRetry, version, remedy)
}

// planFromHead plans a paced retry of a whole deep queue by the origins at its
// head, since counting them all would hold the lock for seconds. Each batch looks
// for others. It reports false, with nothing changed, if anything calls for the count.
func (p *planner) planFromHead(ctx context.Context) bool {
	if !p.maySample || !p.a.Paced || !p.a.Plan.RereadsPages || !p.match.IsEmpty() || !p.address.IsDeep(p.Queue.Waiting()) {
		return false
	}
	head, err := p.Reader.Browse(ctx, p.Queue.QueueRef, p.match, 1, headSample)
	if err != nil || len(head) == 0 {
		return false
	}
	var names []string
	if p.earlier != nil {
		names = p.earlier.TargetNames()
	}
	for _, m := range head {
		names = append(names, broker.OriginQueue(m))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > fewOrigins || names[0] == "" {
		return false
	}
	if err := p.findHomes(ctx, names, nil); err != nil || len(p.homes) < len(names) {
		return false
	}
	before := p.draft()
	p.a.Matches, p.a.Plan.Sampled = &report.Count{Value: p.Queue.Waiting(), Exact: true}, true
	if p.planCounted(ctx) != nil {
		p.restore(before)
		return false
	}
	p.Notify(report.Infof("ORIGINS_SAMPLED", "Those are the origins at the head of the queue. Any other is checked when the retry reaches it, and the dry run names them all."))
	return true
}

// countOrigins counts a retry's matches, and finds where they came from.
func (p *planner) countOrigins(ctx context.Context) error {
	groups, err := p.Reader.CountBy(ctx, p.Queue, p.match, broker.OriginalQueueProperty)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(groups.ByValue))
	if !groups.Exact {
		names, err = p.Reader.Distinct(ctx, p.Queue.QueueRef, p.match, broker.OriginalQueueProperty, broker.OriginQueue, names...)
		if err != nil {
			return err
		}
		clear(groups.ByValue)
	}
	if len(names) > mostOrigins {
		return report.Errorf(report.LimitExceeded, "The matches come from %d queues, and one retry can check %d. Narrow it with `originalAddress`.", len(names), mostOrigins)
	}
	if err := p.findHomes(ctx, names, groups.ByValue); err != nil {
		return err
	}
	if !groups.Exact || p.Queue.Blur(p.address.Paging) > 0 {
		return p.countUnretryable(ctx)
	}
	p.a.Matches = &report.Count{Value: groups.Total(), Exact: true}
	if p.match.IsEmpty() {
		p.a.Matches.Value = p.Queue.Waiting() // a scan can miss a message that is being read from a page file
	}
	p.a.Plan.Shares = groups.ByValue
	p.a.Plan.Unretryable = groups.Total()
	for _, home := range p.homes {
		p.a.Plan.Unretryable -= home.Count
	}
	return nil
}

// countUnretryable is for where the counts by origin cannot be trusted.
func (p *planner) countUnretryable(ctx context.Context) (err error) {
	if err := p.countWaiting(ctx); err != nil {
		return err
	}
	p.a.Plan.Unretryable, err = p.Reader.ExactCount(ctx, p.Queue, selector.And(p.match, selector.Fails(p.hasHome())))
	return err
}

func (p *planner) hasHome() selector.Selector {
	var names []string
	for _, home := range p.homes {
		names = append(names, home.Name)
	}
	return selector.In(broker.OriginalQueueProperty, names...)
}

// checkPickHasHome also notes that home.
func (p *planner) checkPickHasHome(ctx context.Context, m broker.Message) (*report.Error, error) {
	noHome := report.Errorf(report.NotRetryable, "It records no origin that is another queue now. Use bulkMove to choose one for it.")
	if m.Origin == nil || m.Origin.Queue == "" || m.Origin.Cut {
		return noHome, nil
	}
	if at := slices.IndexFunc(p.homes, func(home route.Home) bool { return home.Name == m.Origin.Queue }); at >= 0 {
		p.homes[at].Count++
		return nil, nil
	}
	home, err := route.FindHome(ctx, p.View(), p.Queue.QueueRef, m.Origin.Queue)
	if errors.Is(err, route.ErrCircular) || errors.Is(err, route.ErrNoHome) {
		return noHome, nil
	}
	home.Count = 1
	p.homes = append(p.homes, home)
	return nil, err
}

// findHomes reads those of the origins that are other queues today.
func (p *planner) findHomes(ctx context.Context, origins []string, counts map[string]int64) error {
	p.homes = nil
	var circular string
	for _, name := range origins {
		home, err := route.FindHome(ctx, p.View(), p.Queue.QueueRef, name)
		switch {
		case errors.Is(err, route.ErrCircular):
			circular = name
		case errors.Is(err, route.ErrNoHome):
		case err != nil:
			return err
		default:
			home.Count = counts[name]
			p.homes = append(p.homes, home)
		}
	}
	if circular == "" || p.a.Paced {
		return nil
	}
	remedy := "Give `pace`, which skips them, or select the others."
	if len(p.homes) == 0 {
		remedy = "No other match has a queue to go back to. Use bulkMove to choose one for them."
	}
	return report.Errorf(report.NotRetryable,
		"Some matches record %q as their origin, which is a divert, a bin or this very queue, so the broker would send them round again. %s", circular, remedy)
}

func (p *planner) planRetry(ctx context.Context) error {
	if len(p.homes) == 0 && p.a.Plan.Unretryable > 0 && p.a.Done.Value == 0 {
		return report.Errorf(report.NotRetryable, "None of the matches records an origin that is a queue now. Use bulkMove to choose one for them.")
	}
	p.describeHomes()
	p.Notify(route.TwinWarning(ctx, p.View(), p.Queue, p.homes...)...)
	p.a.Plan.ByOrigin = true
	for _, home := range p.homes {
		p.a.Plan.Targets = append(p.a.Plan.Targets, home.QueueRef)
	}
	way := route.Retry(p.homes...)
	if p.a.ByMoves() {
		way = route.MoveHome(p.homes...)
		p.Notify(report.Infof("PACED_AS_MOVE",
			"A paced retry goes straight to each message's original queue, past its filter, diverts and other subscribers. A message that fails again meanwhile is not retried twice."))
	}
	found, err := p.follow(ctx, p.cargo(ctx, p.Queue.Address), way)
	isElsewhere := func(a route.Arrival) bool { return !slices.Contains(p.a.Plan.Targets, a.QueueRef) }
	p.bent = p.bent || slices.ContainsFunc(found.Arrivals, isElsewhere)
	if err != nil || !p.a.ByMoves() || len(found.Stranded) == 0 {
		return err
	}
	return p.planBalanced(ctx, found.Stranded)
}

func (p *planner) describeHomes() {
	var names []string
	for _, home := range p.homes[:min(len(p.homes), originsNamed)] {
		name := fmt.Sprintf("%q", home.Name)
		if home.Count > 0 {
			name += fmt.Sprintf(" (%d)", home.Count)
		}
		names = append(names, name)
	}
	if more := len(p.homes) - len(names); more > 0 {
		names = append(names, report.Plural(more, "other queue"))
	}
	if len(names) > 0 {
		p.Notify(report.Infof("RETRY_DESTINATION", "The messages go back to: %s.", strings.Join(names, ", ")))
	}
	if n := p.a.Plan.Unretryable; n > 0 {
		p.Notify(report.Warnf("SKIPPED", "The retry leaves %s, with no origin or one that is not a queue now.", report.Plural(n, "message")))
	}
}

func callRetry(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	counted, left, err := w.RetryMessages(ctx, a.Source, s.selector())
	answer := exactly(max(0, min(left, counted-a.Plan.Unretryable)), err)
	answer.Skipped = counted - answer.Done.Value
	if a.Matches.Exact && a.Plan.Picks == nil {
		// Among mixed priorities the broker can come back to a message that it has left, and count it again.
		answer.Skipped = min(answer.Skipped, max(a.Plan.Unretryable, a.Matches.Value-answer.Done.Value))
	}
	if answer.Skipped > 0 {
		answer.Notices = []report.Notice{bulk.NotRetried(a, answer.Skipped)}
	}
	return answer
}
