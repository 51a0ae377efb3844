package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"fletch/broker"
)

const (
	// statesPerRequest bounds the queues that one busy queue can hold up.
	statesPerRequest = 100
	// statesWait is how long a request is out before one of its queues counts as busy.
	statesWait = 2 * time.Second
	// mostHeldUp bounds the requests that are left out, each holding a thread of the broker's.
	mostHeldUp = 4
)

// stateReader reads the states of queues, of which any may be under a bulk action and not answer.
type stateReader struct {
	read func(context.Context, []*broker.Queue) (map[string]broker.QueueState, error)
	// store is given each request's queues, and the states of those that answered.
	store func(queues []*broker.Queue, states map[string]broker.QueueState, asked time.Time)

	requests sync.WaitGroup
	// heldUp is the requests that were waited for in vain.
	heldUp []*stateRequest
}

type stateRequest struct {
	queues []*broker.Queue
	// done is closed once the next two are set.
	done   chan struct{}
	states map[string]broker.QueueState
	err    error
}

func (r *stateRequest) isDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// readAll asks singly for the queues of a request that is held up, which finds the busy one.
// That is not asked about again until it has answered.
func (r *stateReader) readAll(ctx context.Context, queues []*broker.Queue) error {
	r.heldUp = slices.DeleteFunc(r.heldUp, (*stateRequest).isDone)
	for batch := range slices.Chunk(slices.DeleteFunc(queues, r.isBusy), statesPerRequest) {
		answered, err := r.ask(ctx, batch)
		if err != nil {
			return err
		}
		if answered || len(batch) == 1 {
			continue
		}
		for one := range slices.Chunk(batch, 1) {
			if _, err := r.ask(ctx, one); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *stateReader) isBusy(q *broker.Queue) bool {
	return slices.ContainsFunc(r.heldUp, func(held *stateRequest) bool {
		return len(held.queues) == 1 && held.queues[0].Name == q.Name
	})
}

func (r *stateReader) ask(ctx context.Context, queues []*broker.Queue) (answered bool, err error) {
	asked := time.Now()
	r.heldUp = slices.DeleteFunc(r.heldUp, (*stateRequest).isDone)
	if len(r.heldUp) >= mostHeldUp {
		r.store(queues, nil, asked)
		return false, nil
	}
	request := &stateRequest{queues: queues, done: make(chan struct{})}
	r.requests.Go(func() {
		defer close(request.done)
		request.states, request.err = r.read(ctx, queues)
	})
	select {
	case <-request.done:
		r.store(queues, request.states, asked)
		return true, request.err
	case <-time.After(statesWait):
		r.heldUp = append(r.heldUp, request)
		if len(queues) == 1 {
			r.store(queues, nil, asked)
		}
		return false, nil
	}
}
