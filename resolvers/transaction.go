package resolvers

import (
	"context"

	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
)

type (
	transactionsFields root
	transactionFields  root
)

func (r root) Transactions() graph.TransactionsResolver { return transactionsFields(r) }
func (r root) Transaction() graph.TransactionResolver   { return transactionFields(r) }

func (r transactionFields) Messages(ctx context.Context, t *ops.Transaction, keepMasked bool) ([]*ops.HeldMessage, error) {
	return pointers(r.ops.HeldMessages(ctx, Caller(ctx), t, keepMasked))
}

func (r brokerFields) Transactions(ctx context.Context, b *ops.Broker) (*ops.Transactions, error) {
	return r.ops.Transactions(ctx, Caller(ctx), b)
}

func (r brokerFields) Transaction(ctx context.Context, b *ops.Broker, xid string) (*ops.Transaction, error) {
	return r.ops.Transaction(ctx, Caller(ctx), b, xid)
}

func (r transactionsFields) InDoubt(ctx context.Context, t *ops.Transactions) ([]*ops.Transaction, error) {
	return list(r.ops.InDoubt(ctx, Caller(ctx), t))
}

func (r mutation) TransactionCommit(ctx context.Context, brokerName, xid string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.ResolveTransaction(ctx, Caller(ctx), brokerName, xid, true, options(reason, dryRun))), nil
}

func (r mutation) TransactionRollback(ctx context.Context, brokerName, xid string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.ResolveTransaction(ctx, Caller(ctx), brokerName, xid, false, options(reason, dryRun))), nil
}
