package ops

import (
	"context"
	"sync"
	"sync/atomic"

	"fletch/broker"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
)

// objectBudget counts the objects in one answer. The schema has cycles, such as
// an address's queues' address, through which a short query could ask for billions.
type objectBudget struct {
	limit int
	spent atomic.Int64
	// historyRows are counted apart, against a limit of their own.
	historyRows atomic.Int64
	// readingHistory has the aliases of a request read one after another. Each keeps a processor busy.
	readingHistory sync.Mutex
}

type objectBudgetKey struct{}

// ForRequest returns the context for one request, which bounds the size of its
// answer, what it fetches whole, and its calls that take a management lock.
func (s *Service) ForRequest(ctx context.Context, c policy.Caller) context.Context {
	ctx = context.WithValue(ctx, objectBudgetKey{}, &objectBudget{limit: s.limits.Objects})
	return broker.ForCaller(broker.WithWholeBudget(ctx, s.limits.WholeRequestBytes), c.Subject, s.limits)
}

// ForResponse returns the context for making one response, whose rows share their
// calls to brokers. The context that it is given must end with the response.
func (s *Service) ForResponse(ctx context.Context) context.Context {
	return broker.ForResponse(ctx, s.limits)
}

// counted returns the list, unless it takes the request past its objects or its memory.
func counted[T any](ctx context.Context, list []T) ([]T, error) {
	b, ok := ctx.Value(objectBudgetKey{}).(*objectBudget)
	if ok && b.spent.Add(int64(len(list))) > int64(b.limit) {
		return nil, report.Exceeded("objects", b.limit, "The answer would hold too many brokers, addresses and queues")
	}
	const objectBytes = 256
	if err := memory.Take(ctx, len(list)*objectBytes); err != nil {
		return nil, err
	}
	return list, nil
}
