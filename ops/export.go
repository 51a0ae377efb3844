package ops

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"fletch/audit"
	"fletch/broker"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/record"
	"fletch/report"
)

// ExportInput is what an export asks for. What is empty or 0 does not narrow it.
type ExportInput struct {
	// Bin stands in place of all four below.
	Bin                       string
	Broker, Queue             string
	Selector, OriginalAddress string
	Limit                     int64
	KeepMasked                bool
}

// Export is an export that has passed the gate. Its Write must be called.
type Export struct {
	from    *gate.Export
	header  record.Header
	trailer record.Trailer
	masked  int64
	// skipped counts the messages that cannot be carried, by why.
	skipped map[string]int64
}

// OpenExport makes every check, and puts the export in the trail. It takes nothing from the queue.
func (s *Service) OpenExport(ctx context.Context, c policy.Caller, in ExportInput) (*Export, error) {
	header := record.Header{
		Broker: in.Broker, Queue: in.Queue, Bin: in.Bin, Selector: in.Selector, OriginalAddress: in.OriginalAddress, Limit: in.Limit, StartedAt: time.Now(),
	}
	request := gate.ExportRequest{
		Limit: in.Limit, Detail: s.exportDetail(in),
		Query: gate.Query{Selector: in.Selector, OriginalAddress: in.OriginalAddress, KeepMasked: in.KeepMasked},
	}
	if in.Bin == "" {
		request.Target = gate.OnQueue(in.Broker, in.Queue, "")
	} else if b, err := s.Bin(ctx, c, in.Bin); b == nil {
		request.Refusal = cmp.Or[error](err, noBin(in.Bin))
	} else {
		header.Broker, header.Queue = b.Broker, b.Queue()
		request.Target = gate.At(s.binPlace(b.Bin))
		request.Bin, request.Refusal = s.exportedBin(ctx, c, b)
	}
	from, err := s.gate.Export(ctx, c, request)
	if err != nil {
		return nil, err
	}
	return &Export{from: from, header: header, skipped: map[string]int64{}}, nil
}

func (s *Service) exportedBin(ctx context.Context, c policy.Caller, b *Bin) (*gate.ExportedBin, error) {
	at, err := s.brokerOfBin(b)
	if err != nil {
		return nil, err
	}
	parts, err := s.readParts(ctx, c, at, b)
	parts = slices.DeleteFunc(parts, func(part gate.BinPart) bool { return part.Queue.Depth == 0 })
	return &gate.ExportedBin{ID: b.ID, Parts: parts}, err
}

func (s *Service) exportDetail(in ExportInput) gate.Detail {
	d := gate.Detail{}
	if in.Bin != "" {
		d["bin"] = audit.Clip(in.Bin)
	}
	if in.Selector != "" {
		d["selector"] = s.gate.Blank(in.Broker, in.Selector)
	}
	if in.OriginalAddress != "" {
		d["originalAddress"] = in.OriginalAddress
		if len(s.gate.RulesOn(in.Broker).Hiding(mask.Reads{Names: []string{broker.OriginalAddressProperty}})) > 0 {
			d["originalAddress"] = mask.Hidden
		}
	}
	if in.Limit > 0 {
		d["limit"] = in.Limit
	}
	return d
}

// Write writes all the lines, and has the outcome in the trail before the last. Whatever ends
// it early is told there, as the cause with which ctx is cancelled is, unless the writer has failed.
func (e *Export) Write(ctx context.Context, to io.Writer) {
	lines := record.NewWriter(to)
	failure := error(report.Unexpected(nil, "")) // which stands if there is a panic
	defer func() {
		t := &e.trailer
		t.Complete = failure == nil && len(t.Reasons) == 0
		detail := gate.Detail{"count": t.Count, "masked": e.masked, "skipped": t.Skipped, "complete": t.Complete}
		if shown := e.from.End(ctx, detail, failure); shown != nil {
			t.Reasons = append(t.Reasons, record.Reason{Code: string(shown.Code), Message: shown.Message})
		}
		_ = lines.WriteTrailer(*t) // a file without it shows that it is cut
	}()

	err := e.writeMessages(ctx, lines)
	var gaps []report.Notice
	if err == nil {
		gaps, err = e.from.Gaps(ctx)
	}
	for _, why := range slices.Sorted(maps.Keys(e.skipped)) {
		gaps = append(gaps, report.Warnf("SKIPPED", "Left out, and still in the queue: %s. %s", report.Plural(e.skipped[why], "message"), why))
	}
	for _, gap := range gaps {
		e.trailer.Reasons = append(e.trailer.Reasons, record.Reason{Code: gap.Code, Message: gap.Message})
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	failure = err
}

// writeMessages takes a writer that fails for a caller who has left.
func (e *Export) writeMessages(ctx context.Context, lines *record.Writer) error {
	if lines.WriteHeader(e.header) != nil {
		return context.Canceled
	}
	for e.header.Limit == 0 || e.trailer.Count < e.header.Limit {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		next, more, err := e.from.Next(ctx)
		if !more {
			return err
		}
		if next.WhyNot != "" {
			e.skipped[next.WhyNot]++
			e.trailer.Skipped++
			continue
		}
		if e.trailer.Count++; next.Record.Masked {
			e.masked++
		}
		if lines.WriteMessage(next.Record) != nil {
			return context.Canceled
		}
	}
	e.trailer.Limited = e.from.HasMore()
	return nil
}
