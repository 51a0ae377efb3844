package resolvers

import (
	"context"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/broker"
	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
)

type messageFields root

func (r root) Message() graph.MessageResolver { return messageFields(r) }

func (r queueFields) Messages(ctx context.Context, q *ops.Queue, selector *string, page, pageSize int, keepMasked, fromEnd bool) (*ops.MessagePage, error) {
	return r.ops.Browse(ctx, Caller(ctx), q, selection(ctx, selector, keepMasked), page, pageSize, fromEnd)
}

func (r queueFields) Message(ctx context.Context, q *ops.Queue, id string, timestamp *time.Time, keepMasked bool) (*ops.Message, error) {
	return r.ops.Message(ctx, Caller(ctx), q, id, orZero(timestamp), selection(ctx, nil, keepMasked))
}

func (r queueFields) Search(ctx context.Context, q *ops.Queue, text string, selector *string, first int, keepMasked bool) (*ops.SearchResult, error) {
	return r.ops.Search(ctx, Caller(ctx), q, text, selection(ctx, selector, keepMasked), first)
}

// selection says what a field that gives messages is asked for, and which of their parts the document selects.
func selection(ctx context.Context, selector *string, keepMasked bool) ops.Selection {
	asked := ops.Selection{Query: gate.Query{Selector: orZero(selector), KeepMasked: keepMasked}}
	fields := graphql.CollectFieldsCtx(ctx, nil)
	for i := 0; i < len(fields); i++ {
		switch f := fields[i]; f.Name {
		case "nodes":
			fields = append(slices.Clip(fields), graphql.CollectFields(graphql.GetOperationContext(ctx), f.Selections, nil)...)
		case "body":
			asked.Body = true
		case "properties":
			asked.Properties = true
		}
	}
	return asked
}

func (r mutation) MessageResend(ctx context.Context, m ops.MessageRef, edit ops.MessageEdit, reason *string, dryRun bool) (*ops.PublishResult, error) {
	return new(r.ops.ResendMessage(ctx, Caller(ctx), m, edit, options(reason, dryRun))), nil
}

func (r messageFields) Abilities(ctx context.Context, m *ops.Message) ([]*gate.Ability, error) {
	return pointers(r.ops.MessageAbilities(Caller(ctx), m))
}

func (r mutation) MessageMove(ctx context.Context, m ops.MessageRef, target string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.MoveMessage(ctx, Caller(ctx), m, target, options(reason, dryRun))), nil
}

func (r mutation) MessageCopy(ctx context.Context, m ops.MessageRef, target string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.CopyMessage(ctx, Caller(ctx), m, target, options(reason, dryRun))), nil
}

func (r mutation) MessageRetry(ctx context.Context, m ops.MessageRef, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.RetryMessage(ctx, Caller(ctx), m, options(reason, dryRun))), nil
}

func (r mutation) MessageExpire(ctx context.Context, m ops.MessageRef, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.ExpireMessage(ctx, Caller(ctx), m, options(reason, dryRun))), nil
}

func (r mutation) MessageDeadLetter(ctx context.Context, m ops.MessageRef, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeadLetterMessage(ctx, Caller(ctx), m, options(reason, dryRun))), nil
}

func (r mutation) MessageDelete(ctx context.Context, m ops.MessageRef, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteMessage(ctx, Caller(ctx), m, options(reason, dryRun))), nil
}

func (r mutation) MessagePublish(ctx context.Context, input ops.PublishInput, reason *string, dryRun bool) (*ops.PublishResult, error) {
	return new(r.ops.Publish(ctx, Caller(ctx), input, options(reason, dryRun))), nil
}

func (r queueFields) Scheduled(ctx context.Context, q *ops.Queue, page, pageSize int, keepMasked bool) (*ops.MessagePage, error) {
	return r.ops.Listed(ctx, Caller(ctx), q, broker.Scheduled, page, pageSize, keepMasked)
}

func (r queueFields) InFlight(ctx context.Context, q *ops.Queue, page, pageSize int, keepMasked bool) (*ops.MessagePage, error) {
	return r.ops.Listed(ctx, Caller(ctx), q, broker.InFlight, page, pageSize, keepMasked)
}

func (r mutation) MessageDeliverNow(ctx context.Context, m ops.MessageRef, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeliverMessage(ctx, Caller(ctx), m, options(reason, dryRun))), nil
}
