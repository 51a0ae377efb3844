package resolvers

import (
	"context"

	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/report"
	"fletch/watch"
)

type queueFields root

func (r root) Queue() graph.QueueResolver { return queueFields(r) }

func (r query) Queues(ctx context.Context, filter *ops.QueueFilter, order watch.Order, first, offset int) (*ops.QueueList, error) {
	return r.ops.Queues(ctx, Caller(ctx), orZero(filter), order, first, offset)
}

func (r query) Queue(ctx context.Context, brokerName, name string) (*ops.Queue, error) {
	return r.ops.Queue(ctx, Caller(ctx), brokerName, name)
}

func (r queueFields) Filter(ctx context.Context, q *ops.Queue) (*string, error) {
	return r.ops.QueueFilterText(Caller(ctx), q)
}

func (r queueFields) Paused(ctx context.Context, q *ops.Queue) (*bool, error) {
	paused, err := r.ops.Paused(ctx, Caller(ctx), q)
	return &paused, err
}

func (r queueFields) Findings(ctx context.Context, q *ops.Queue) ([]*report.Notice, error) {
	return pointers(r.ops.QueueFindings(ctx, Caller(ctx), q))
}

func (r queueFields) Abilities(ctx context.Context, q *ops.Queue, selector, originalAddress *string, paced bool) ([]*gate.Ability, error) {
	return pointers(r.ops.QueueAbilities(Caller(ctx), q, selector, originalAddress, paced))
}

func (r mutation) QueueCreate(ctx context.Context, input ops.QueueInput, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.CreateQueue(ctx, Caller(ctx), input, options(reason, dryRun))), nil
}

func (r mutation) QueueDelete(ctx context.Context, brokerName, queue string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteQueue(ctx, Caller(ctx), brokerName, queue, options(reason, dryRun))), nil
}

func (r mutation) QueuePause(ctx context.Context, brokerName, queue string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.PauseQueue(ctx, Caller(ctx), brokerName, queue, options(reason, dryRun))), nil
}

func (r mutation) QueueResume(ctx context.Context, brokerName, queue string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.ResumeQueue(ctx, Caller(ctx), brokerName, queue, options(reason, dryRun))), nil
}
