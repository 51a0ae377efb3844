package resolvers

import (
	"context"

	"fletch/audit"
	"fletch/graph"
	"fletch/ops"
	"fletch/report"
)

type auditEntryFields root

func (r root) AuditEntry() graph.AuditEntryResolver { return auditEntryFields(r) }

func (r query) AuditEntry(ctx context.Context, id string) (*audit.Entry, error) {
	return r.ops.AuditEntry(ctx, Caller(ctx), id)
}

func (r query) AuditEntries(ctx context.Context, filter *audit.Filter, first int, after *string) (*ops.AuditPage, error) {
	return r.ops.AuditEntries(ctx, Caller(ctx), orZero(filter), first, orZero(after))
}

func (auditEntryFields) Environment(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.Environment), nil
}

func (auditEntryFields) Broker(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.Broker), nil
}

func (auditEntryFields) Queue(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.Queue), nil
}

func (auditEntryFields) Address(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.Address), nil
}

func (auditEntryFields) Reason(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.Reason), nil
}

func (auditEntryFields) ErrorCode(_ context.Context, e *audit.Entry) (*report.Code, error) {
	return orNull(e.ErrorCode), nil
}

func (auditEntryFields) ClientAddress(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.ClientAddress), nil
}

func (auditEntryFields) RequestID(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.RequestID), nil
}

func (auditEntryFields) BulkActionID(_ context.Context, e *audit.Entry) (*string, error) {
	return orNull(e.BulkActionID), nil
}
