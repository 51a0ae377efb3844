package ops

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"

	"fletch/audit"
	"fletch/config"
	"fletch/policy"
	"fletch/report"
)

// detail is what the trail keeps of a write beside its place. Its values are
// strings, lists of them, numbers, booleans or another detail. A selector goes through Service.blank first.
type detail map[string]any

// longestList bounds a list in an entry's detail.
const longestList = 1000

func (d detail) encode() (json.RawMessage, error) { return json.Marshal(d.clipped()) }

func (d detail) clipped() detail {
	kept := detail{}
	for key, value := range d {
		switch value := value.(type) {
		case string:
			kept[key] = forTrail(value)
		case []string:
			list := make([]string, min(len(value), longestList))
			for i := range list {
				list[i] = forTrail(value[i])
			}
			kept[key] = list
		case detail:
			kept[key] = value.clipped()
		default:
			kept[key] = value
		}
	}
	return kept
}

func forTrail(text string) string { return audit.Clip(policy.HideSecrets(text)) }

// record adds an entry for a write, and logs if it cannot.
func (s *Service) record(ctx context.Context, w *write, result Result) (id int64, recorded bool) {
	entry := audit.Entry{
		IntentID: w.intent, Actor: w.caller.Subject, Action: w.action.name, Environment: w.place.Environment,
		Rules: w.rules, Reason: forTrail(w.Reason), Outcome: result.Outcome, ClientAddress: w.caller.Address, RequestID: w.caller.RequestID,
	}
	if t := w.target; t != nil {
		entry.Broker, entry.Queue, entry.Address = forTrail(t.broker), forTrail(t.queue), forTrail(w.place.Address)
	}
	// A start that is refused has made no action.
	if !w.background || w.intent != 0 || result.Error == nil {
		entry.BulkActionID = w.bulkActionID
	}
	if result.Error != nil {
		entry.ErrorCode = result.Error.Code
	}
	var err error
	if entry.Detail, err = w.detail.encode(); err == nil {
		id, err = s.trail.Record(ctx, entry)
	}
	if err != nil && w.intent != 0 {
		s.unrecorded.add(entry)
	}
	if err != nil {
		s.log.Error("the trail cannot be written", "action", entry.Action, "actor", entry.Actor, "broker", entry.Broker,
			"queue", entry.Queue, "outcome", entry.Outcome, "request", entry.RequestID, "error", err)
	}
	return id, err == nil
}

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
	entries, err := s.trail.Search(ctx, filter, inScope, before, first+1)
	if err != nil {
		return nil, err
	}
	page := &AuditPage{}
	page.Nodes, page.PageInfo = cutPage(entries, first, func(e audit.Entry) int64 { return e.ID })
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
	return entry, nil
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
