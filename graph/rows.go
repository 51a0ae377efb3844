package graph

import (
	"context"
	"crypto/sha256"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"fletch/watch"
)

// Columns is the fields of QueueStats that a document selects in one place. They are always written directly.
type Columns []graphql.CollectedField

var queueStats = []string{"QueueStats"}

// SelectedColumns returns the selection of the field that is being resolved.
func SelectedColumns(ctx context.Context) Columns { return graphql.CollectFieldsCtx(ctx, queueStats) }

// Timeless returns a hash of the rows without their times, to tell whether they have changed.
func (c Columns) Timeless(samples ...*watch.Sample) []byte {
	hash := sha256.New()
	var text []byte
	for _, s := range samples {
		text = text[:0]
		for _, field := range c {
			if field.Name != "time" {
				text = append(appendValue(text, field.Name, s), ',')
			}
		}
		text = append(text, '\n')
		hash.Write(text)
	}
	return hash.Sum(nil)
}

func (c Columns) writeRow(out *output, s *watch.Sample) {
	text := append(out.text, '{')
	for i, field := range c {
		text = appendValue(appendKey(text, i, field), field.Name, s)
	}
	out.text = append(text, '}')
	out.spill()
}

// appendValue knows every field of QueueStats. A test selects them all.
func appendValue(text []byte, field string, s *watch.Sample) []byte {
	switch field {
	case "__typename":
		return appendString(text, queueStats[0])
	case "id":
		return appendString(text, s.ID())
	case "time":
		return appendDateTime(text, s.Time)
	case "stale":
		return strconv.AppendBool(text, s.Stale)
	case "environment":
		return appendString(text, s.Environment)
	case "broker":
		return appendString(text, s.Broker)
	case "address":
		return appendString(text, s.Address)
	case "queue":
		return appendString(text, s.Name)
	case "depth":
		return strconv.AppendInt(text, s.Depth, 10)
	case "scheduled":
		return strconv.AppendInt(text, s.Scheduled, 10)
	case "inFlight":
		return strconv.AppendInt(text, s.InFlight, 10)
	case "consumers":
		return strconv.AppendInt(text, int64(s.Consumers), 10)
	case "bytes":
		return strconv.AppendInt(text, s.Bytes, 10)
	case "added":
		return strconv.AppendInt(text, s.Added, 10)
	case "acknowledged":
		return strconv.AppendInt(text, s.Acknowledged, 10)
	case "expired":
		return strconv.AppendInt(text, s.Expired, 10)
	case "killed":
		return strconv.AppendInt(text, s.Killed, 10)
	case "inRate":
		return appendRate(text, s.InRate)
	case "outRate":
		return appendRate(text, s.OutRate)
	case "purpose":
		return appendString(text, string(s.Purpose))
	case "paused":
		if paused, known := s.Paused(); known {
			return strconv.AppendBool(text, paused)
		}
		return append(text, "null"...)
	case "oldestSentAt":
		return appendDateTime(text, s.OldestSentAt)
	case "oldestAgeSeconds":
		if seconds, known := s.OldestAgeSeconds(); known {
			return strconv.AppendFloat(text, seconds, 'f', -1, 64)
		}
		return append(text, "null"...)
	}
	panic("QueueStats." + field + " is missing from graph.appendValue")
}

func appendRate(text []byte, rate *float64) []byte {
	if rate == nil {
		return append(text, "null"...)
	}
	return strconv.AppendFloat(text, *rate, 'g', -1, 64)
}
