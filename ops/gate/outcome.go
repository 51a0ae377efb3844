package gate

import (
	"context"
	"errors"
	"slices"

	"fletch/audit"
	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

func (w *Write) refuse(ctx context.Context, cause error) Result {
	result := Result{Outcome: report.Refused, Error: w.presentable(broker.NotSent(cause))}
	// A socket outlives its token, whose holder must not fill the trail.
	if !w.DryRun && result.Error.Code != report.Unauthenticated {
		result.AuditID, _ = w.record(ctx, result) // it is logged, and nothing has changed
	}
	return result
}

// perform acts, and lets the error decide the outcome.
func (w *Write) perform(ctx context.Context, act Act) Result {
	var writer *broker.Writer
	if w.Broker != nil {
		writer = w.Broker.conn.Writer
	}
	panicked := true
	defer func() {
		if panicked { // so that it leaves no intent open
			_, _ = w.record(ctx, Result{Outcome: report.Unknown, Error: report.Unexpected(nil, w.Caller.RequestID)})
		}
	}()
	err := act(ctx, writer)
	panicked = false

	switch {
	case err == nil && w.Background:
		return Result{Outcome: report.Started, Notices: w.Notices, AuditID: w.Intent}
	case err == nil:
		w.refresh(ctx)
		return Result{Outcome: report.Succeeded, Notices: w.Notices}
	case report.Is(err, report.NoAnswer):
		return Result{Outcome: report.Unknown, Error: w.presentable(err), Notices: w.Notices}
	case report.Is(err, report.MessagesUnaccounted):
		w.refresh(ctx)
		return Result{Outcome: report.Failed, Error: w.presentable(err), Notices: w.Notices}
	case errors.Is(err, broker.ErrFailed), report.Coded(err) == nil:
		return Result{Outcome: report.Failed, Error: w.presentable(err)}
	}
	return Result{Outcome: report.Refused, Error: w.presentable(err)}
}

// refresh makes the next read of a changed queue show the change.
func (w *Write) refresh(ctx context.Context) {
	if w.Broker == nil || w.BulkActionID != "" {
		return
	}
	if w.Target.queue != "" {
		w.touched[w.Broker.Name] = slices.Insert(w.touched[w.Broker.Name], 0, w.Target.queue)
	}
	w.Broker.Refresh(ctx, w.touched[w.Broker.Name])
	for name, queues := range w.touched {
		if name != w.Broker.Name {
			w.gate.Broker(name).Refresh(ctx, queues)
		}
	}
}

// presentable returns an error that is fit to show, and logs one that is not.
func (w *Write) presentable(err error) *report.Error {
	if coded := report.Coded(err); coded != nil {
		return &report.Error{Code: coded.Code, Message: policy.HideSecrets(audit.Clip(coded.Message)), Field: coded.Field}
	}
	if errors.Is(err, context.Canceled) {
		return report.Errorf(report.Internal, "The caller left before the checks had ended.")
	}
	w.gate.log.Error("a write failed", "action", w.Action.Name, "request", w.Caller.RequestID, "error", err)
	return report.Unexpected(err, w.Caller.RequestID)
}
