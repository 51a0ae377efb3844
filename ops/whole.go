package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
)

// lacks reports whether a browse has cut a part of the message that is wanted.
func (s Selection) lacks(m broker.Message) bool {
	return s.Body && m.BodyIsPartial() || s.Properties && m.PropertiesArePartial()
}

// whole replaces each row that lacks what is wanted with the whole message,
// where that can be had. Browsing never fails for want of it: the notices say why.
func whole(ctx context.Context, reader *broker.Reader, q broker.Queue, rows []broker.Message, fromHead bool, wanted Selection) ([]broker.Message, []report.Notice) {
	if !reader.HasAMQP() || !slices.ContainsFunc(rows, wanted.lacks) {
		return rows, nil
	}
	fetched, err := reader.Whole(ctx, broker.Fetch{Queue: q, Rows: rows, FromHead: fromHead, Wanted: wanted.lacks})
	var notices []report.Notice
	for i, row := range rows {
		result, tried := fetched[row.ID]
		if !tried && err != nil && wanted.lacks(row) {
			result.WhyNot = report.Explain(err)
		}
		if result.WhyNot != "" {
			rows[i] = row.Unfetched(result.WhyNot)
			if notice := broker.NotFetched(result.WhyNot); !slices.Contains(notices, notice) {
				notices = append(notices, notice)
			}
		} else if tried {
			rows[i] = result.Message
		}
	}
	return rows, notices
}
