package ops

import (
	"context"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// reading is a look at a queue's messages that has passed the read gate.
type reading struct {
	*gate.MaskedRead
	of *Queue
	// queue has counters from this request.
	queue broker.Queue
	// paging is set only where it matters, which is with messages scheduled or in flight, or from the end.
	paging bool
}

// Selection is what a read of a queue's messages asks for.
type Selection struct {
	gate.Query
	// Body and Properties say which parts of a message are wanted, and so worth fetching whole.
	Body, Properties bool
}

func (s *Service) readMessages(ctx context.Context, c policy.Caller, q *Queue, need policy.Permission, query gate.Query) (reading, error) {
	read, err := s.gate.ReadMessages(ctx, c, q.broker, q.Stats.Queue, need, query)
	if err != nil {
		return reading{}, err
	}
	current, err := q.current(ctx)
	if err != nil {
		return reading{}, err
	}
	r := reading{MaskedRead: read, of: q, queue: current.Queue}
	if current.InFlight+current.Scheduled > 0 {
		address, err := s.AddressDetails(ctx, c, q.Address())
		if err != nil {
			return reading{}, err
		}
		r.paging = address.Paging
	}
	return r, nil
}

// blur is how many messages may be seen as waiting though they are not.
func (r reading) blur() int64 { return r.queue.Blur(r.paging) }

// show returns the messages that fetch reads, as the caller may see them.
func (r reading) show(ctx context.Context, fetch func(*broker.Reader) ([]broker.Message, error)) ([]*Message, error) {
	masked, err := r.Show(ctx, fetch)
	shown := make([]*Message, len(masked))
	for i, m := range masked {
		shown[i] = &Message{Message: m.Message, queue: r.of, stage: m.Stage, bound: m.Bound}
	}
	return shown, err
}

func (r reading) count(ctx context.Context) (*report.Count, error) {
	var count report.Count
	err := r.Ask(ctx, func(reader *broker.Reader) (err error) {
		count, err = reader.CountWaiting(ctx, r.queue, r.Match, r.paging)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &count, nil
}
