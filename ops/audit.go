package ops

import (
	"context"
	"log/slog"
	"os"

	"fletch/audit"
	"fletch/config"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
)

// shipper returns the way to write an entry to the log, or nil. It is JSON whatever the log's format and level.
func shipper(cfg config.Log) func(audit.Entry) {
	if !cfg.Audit {
		return nil
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	return func(e audit.Entry) { log.Info("audit", "entry", e) }
}

// AuditPage is one page of the trail, newest first.
type AuditPage struct {
	Nodes    []audit.Entry
	PageInfo PageInfo
}

// AuditEntries searches the entries that lie within the caller's grants of audit.read.
func (s *Service) AuditEntries(ctx context.Context, c policy.Caller, filter audit.Filter, first int, after string) (*AuditPage, error) {
	inScope, err := s.auditScope(c)
	if err != nil {
		return nil, err
	}
	before, err := s.checkCursor(first, after)
	if err != nil {
		return nil, err
	}
	entries, resume, err := s.trail.Search(ctx, filter, inScope, before, first+1)
	if err != nil {
		return nil, err
	}
	page := &AuditPage{}
	page.Nodes, page.PageInfo = cutPage(entries, first, resume, func(e audit.Entry) int64 { return e.ID })
	return page, nil
}

// AuditEntry returns one entry, or nil if there is none within the caller's grants.
func (s *Service) AuditEntry(ctx context.Context, c policy.Caller, id string) (*audit.Entry, error) {
	inScope, err := s.auditScope(c)
	if err != nil {
		return nil, err
	}
	number, err := parseID(id, "id")
	if err != nil {
		return nil, err
	}
	entry, err := s.trail.Entry(ctx, number)
	if entry == nil || !inScope(*entry) {
		return nil, err
	}
	return entry, memory.Take(ctx, len(entry.Detail))
}

func (s *Service) auditScope(c policy.Caller) (func(audit.Entry) bool, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if !rights.Anywhere(policy.AuditRead) {
		return nil, report.Errorf(report.Forbidden, "Reading the trail needs the permission %s, which the role auditor holds. Ask someone who manages access.", policy.AuditRead)
	}
	return func(e audit.Entry) bool {
		return rights.Allows(policy.AuditRead, policy.Place{Environment: e.Environment, Broker: e.Broker, Queue: e.Queue, Address: e.Address})
	}, nil
}
