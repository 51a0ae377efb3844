package graph

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"fletch/ops"
	"fletch/watch"
)

// WriteRowsDirectly is a field middleware that writes QueueStats itself. The
// generated code spends a goroutine on each row and a context on each value,
// which is most of the time of an answer with thousands of rows.
func WriteRowsDirectly(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if err != nil {
		return result, err
	}
	switch result := result.(type) {
	case *watch.Sample:
		if result != nil {
			return SelectedColumns(ctx).row(result), nil
		}
	case []*watch.Sample:
		return SelectedColumns(ctx).rows(result), nil
	case []*ops.Queue:
		if rows := queueRows(ctx, result); rows != nil {
			return rows, nil
		}
	case <-chan *watch.Sample:
		return streamOf(ctx, result, SelectedColumns(ctx).row), nil
	case <-chan []*watch.Sample:
		return streamOf(ctx, result, SelectedColumns(ctx).rows), nil
	}
	return result, nil
}

// streamOf returns what gqlgen calls for each response of a subscription.
func streamOf[T any](ctx context.Context, states <-chan T, write func(T) graphql.Marshaler) func(context.Context) graphql.Marshaler {
	field := []graphql.CollectedField{graphql.GetFieldContext(ctx).Field}
	return func(context.Context) graphql.Marshaler {
		state, more := <-states
		if !more {
			return nil
		}
		data := graphql.NewFieldSet(field)
		data.Values[0] = write(state)
		return data
	}
}

// Columns is the fields of QueueStats that a document selects in one place.
type Columns []graphql.CollectedField

var queueStats = []string{"QueueStats"}

// SelectedColumns returns the selection of the field that is being resolved.
func SelectedColumns(ctx context.Context) Columns { return graphql.CollectFieldsCtx(ctx, queueStats) }

// Timeless returns the rows without their times, to tell whether they have changed.
func (c Columns) Timeless(samples ...*watch.Sample) []byte {
	var text []byte
	for _, s := range samples {
		for _, field := range c {
			if field.Name != "time" {
				text = append(appendValue(text, field.Name, s), ',')
			}
		}
		text = append(text, '\n')
	}
	return append(text, '.')
}

// usualRowBytes is room for a row with every field.
const usualRowBytes = 384

func (c Columns) row(s *watch.Sample) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(c.appendRow(make([]byte, 0, usualRowBytes), s)) }) // to a buffer
}

func (c Columns) rows(samples []*watch.Sample) graphql.Marshaler { return list(samples, c.appendRow) }

func (c Columns) appendRow(text []byte, s *watch.Sample) []byte {
	text = append(text, '{')
	for i, field := range c {
		text = appendValue(appendKey(text, i, field), field.Name, s)
	}
	return append(text, '}')
}

// queueRows writes a list of Queue of which only names and stats are selected, and is otherwise nil.
func queueRows(ctx context.Context, queues []*ops.Queue) graphql.Marshaler {
	fields := graphql.CollectFieldsCtx(ctx, []string{"Queue"})
	stats := make([]Columns, len(fields))
	for i, field := range fields {
		if queues == nil || !slices.Contains([]string{"__typename", "id", "name", "stats"}, field.Name) {
			return nil
		}
		stats[i] = graphql.CollectFields(graphql.GetOperationContext(ctx), field.Selections, queueStats)
	}
	return list(queues, func(text []byte, q *ops.Queue) []byte {
		text = append(text, '{')
		for i, field := range fields {
			switch text = appendKey(text, i, field); field.Name {
			case "__typename":
				text = appendString(text, "Queue")
			case "id":
				text = appendString(text, q.ID())
			case "name":
				text = appendString(text, q.Name())
			case "stats":
				text = stats[i].appendRow(text, q.Stats)
			}
		}
		return append(text, '}')
	})
}

func list[T any](items []T, appendItem func([]byte, T) []byte) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) {
		text := append(make([]byte, 0, usualRowBytes), '[')
		for i, item := range items {
			if i > 0 {
				text = append(text, ',')
			}
			if text = appendItem(text, item); i == 0 {
				text = slices.Grow(text, (len(items)-1)*len(text)*9/8)
			}
		}
		_, _ = w.Write(append(text, ']')) // to a buffer
	})
}

// appendKey starts an object's nth field. An alias needs no escapes.
func appendKey(text []byte, n int, field graphql.CollectedField) []byte {
	if n > 0 {
		text = append(text, ',')
	}
	return append(append(append(text, '"'), field.Alias...), '"', ':')
}

// appendValue knows every field of QueueStats. A test selects them all.
func appendValue(text []byte, field string, s *watch.Sample) []byte {
	switch field {
	case "__typename":
		return appendString(text, queueStats[0])
	case "time":
		return append(s.Time.UTC().AppendFormat(append(text, '"'), dateTimeLayout), '"')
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
	}
	panic("QueueStats." + field + " is missing from graph.appendValue")
}

func appendRate(text []byte, rate *float64) []byte {
	if rate == nil {
		return append(text, "null"...)
	}
	return strconv.AppendFloat(text, *rate, 'g', -1, 64)
}

func appendString(text []byte, value string) []byte {
	for _, c := range []byte(value) {
		if c < ' ' || c == '"' || c == '\\' {
			escaped := bytes.NewBuffer(text)
			graphql.MarshalString(value).MarshalGQL(escaped)
			return escaped.Bytes()
		}
	}
	return append(append(append(text, '"'), value...), '"')
}
