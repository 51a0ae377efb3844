package audit

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Exporter writes entries one at a time. Finish writes what is left.
type Exporter struct {
	Write  func(Entry) error
	Finish func() error
}

// Export writes the entries that the filter picks, oldest first.
func (t *Trail) Export(ctx context.Context, f Filter, to Exporter) error {
	after, before, err := t.idsAround(ctx, f)
	if err != nil {
		return err
	}
	return t.export(ctx, f, after, before, to)
}

func (t *Trail) export(ctx context.Context, f Filter, after, before int64, to Exporter) error {
	picks := f.matcher()
	for {
		rows, err := t.candidates(ctx, selectRows, f, after, before, oldestFirst, rowsPerCheck)
		for i := 0; err == nil && i < len(rows); i++ {
			if e := rows[i].entry(); picks(e) {
				err = to.Write(e)
			}
		}
		if err != nil || len(rows) < rowsPerCheck {
			return cmp.Or(err, to.Finish())
		}
		after = rows[len(rows)-1].ID
	}
}

// JSONLines exports each entry as one line of JSON.
func JSONLines(w io.Writer) Exporter {
	encoder := json.NewEncoder(w)
	return Exporter{func(e Entry) error { return encoder.Encode(e) }, func() error { return nil }}
}

// CSV exports a header, and then a record for each entry.
func CSV(w io.Writer) Exporter {
	records := csv.NewWriter(w)
	// An error stays with the writer, and the next call gives it.
	_ = records.Write(strings.Fields("id time intentId actor action environment broker queue address bulkActionId rules reason outcome errorCode detail clientAddress requestId hash"))
	return Exporter{
		func(e Entry) error { return records.Write(e.record()) },
		func() error {
			records.Flush()
			return records.Error()
		},
	}
}

func (e Entry) record() []string {
	r, intent := e.row(), ""
	if e.IntentID != 0 {
		intent = strconv.FormatInt(e.IntentID, 10)
	}
	cells := []string{
		strconv.FormatInt(e.ID, 10), e.Time.Format("2006-01-02T15:04:05.000Z"), intent, e.Actor, e.Action, e.Environment, e.Broker, e.Queue, e.Address,
		e.BulkActionID, r.Rules, e.Reason, string(e.Outcome), string(e.ErrorCode), r.Detail, e.ClientAddress, e.RequestID, e.Hash,
	}
	for i, cell := range cells {
		if startsFormula(cell) {
			cells[i] = "'" + cell
		}
	}
	return cells
}

// startsFormula reports whether a spreadsheet could take the cell for a formula, also once it has trimmed it.
func startsFormula(cell string) bool {
	visible := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(visible, "=+-@＝＋－＠") == 0
}
