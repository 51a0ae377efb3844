package graph

import (
	"context"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/broker"
	"fletch/ops"
	"fletch/ops/finding"
)

// These repeat gqlgen.yml's bindings for WriteDirectly. Tests hold the two ways to the same answer.

func queueField(ctx context.Context, field graphql.CollectedField) writer[*ops.Queue] {
	switch field.Name {
	case "id":
		return part((*ops.Queue).ID, writeString)
	case "name":
		return part((*ops.Queue).Name, writeString)
	case "stats":
		columns := Columns(graphql.CollectFields(graphql.GetOperationContext(ctx), field.Selections, queueStats))
		return func(out *output, q *ops.Queue) { columns.writeRow(out, q.Stats) }
	}
	return nil
}

func findingField(_ context.Context, field graphql.CollectedField) writer[*finding.Finding] {
	return findingScalars[field.Name]
}

var findingScalars = map[string]writer[*finding.Finding]{
	"id":          part(func(f *finding.Finding) string { return f.ID }, writeString),
	"code":        part(func(f *finding.Finding) string { return f.Code }, writeString),
	"severity":    part(func(f *finding.Finding) finding.Severity { return f.Severity }, writeEnum),
	"message":     part(func(f *finding.Finding) string { return f.Message }, writeString),
	"since":       part(func(f *finding.Finding) time.Time { return f.Since }, short(appendDateTime)),
	"environment": part(func(f *finding.Finding) string { return f.Environment }, writeString),
	"broker":      part(func(f *finding.Finding) string { return f.Broker }, writeString),
	"address":     optional((*finding.Finding).KnownAddress, writeString),
	"queue":       optional((*finding.Finding).KnownQueue, writeString),
}

func messageField(ctx context.Context, field graphql.CollectedField) writer[*ops.Message] {
	switch field.Name {
	case "body":
		return part((*ops.Message).Body, orNull(objectOf(ctx, field.Selections, "Body", bodyField)))
	case "properties":
		if write := objectOf(ctx, field.Selections, "Property", propertyField); write != nil {
			return part((*ops.Message).Properties, listOf(write))
		}
	}
	return messageScalars[field.Name]
}

var messageScalars = map[string]writer[*ops.Message]{
	"messageId":    part((*ops.Message).MessageID, writeNumericID),
	"userId":       optional((*ops.Message).UserID, writeString),
	"type":         optional((*ops.Message).Type, writeEnum),
	"protocol":     optional((*ops.Message).Protocol, writeString),
	"priority":     part((*ops.Message).Priority, writeInteger),
	"durable":      part((*ops.Message).Durable, short(strconv.AppendBool)),
	"redelivered":  optional((*ops.Message).Redelivered, short(strconv.AppendBool)),
	"size":         optional((*ops.Message).Size, writeInteger),
	"timestamp":    part((*ops.Message).Timestamp, short(appendDateTime)),
	"expiresAt":    part((*ops.Message).ExpiresAt, short(appendDateTime)),
	"scheduledFor": part((*ops.Message).ScheduledFor, short(appendDateTime)),
	"address":      optional((*ops.Message).Address, writeString),
}

func bodyField(_ context.Context, field graphql.CollectedField) writer[broker.Body] {
	switch field.Name {
	case "text":
		return part(func(b broker.Body) *string { return b.Text }, orNull(writeString))
	case "base64":
		return part(func(b broker.Body) *string { return b.Base64 }, orNull(writeString))
	case "complete":
		return part(func(b broker.Body) bool { return b.Complete }, short(strconv.AppendBool))
	}
	return nil
}

func propertyField(_ context.Context, field graphql.CollectedField) writer[broker.Property] {
	switch field.Name {
	case "name":
		return part(func(p broker.Property) string { return p.Name }, writeString)
	case "type":
		return part(func(p broker.Property) broker.PropertyType { return p.Type }, writeEnum)
	case "value":
		return part(func(p broker.Property) *string { return p.Value }, orNull(writeString))
	case "complete":
		return part(func(p broker.Property) bool { return p.Complete }, short(strconv.AppendBool))
	}
	return nil
}

// part writes what get takes from an object. Like orNull, it is nil if write is.
func part[T, V any](get func(T) V, write writer[V]) writer[T] {
	if write == nil {
		return nil
	}
	return func(out *output, of T) { write(out, get(of)) }
}

// optional is part for a method that says whether there is a value.
func optional[T, V any](get func(T) (V, bool), write writer[V]) writer[T] {
	return func(out *output, of T) {
		if value, known := get(of); known {
			write(out, value)
		} else {
			out.text = append(out.text, "null"...)
		}
	}
}

func orNull[V any](write writer[V]) writer[*V] {
	if write == nil {
		return nil
	}
	return func(out *output, value *V) {
		if value != nil {
			write(out, *value)
		} else {
			out.text = append(out.text, "null"...)
		}
	}
}

func writeEnum[V ~string](out *output, value V) { writeString(out, string(value)) }

func writeInteger[V int | int64](out *output, n V) {
	out.text = strconv.AppendInt(out.text, int64(n), 10)
}

func writeNumericID(out *output, id int64) {
	out.text = appendMarshaled(out.text, MarshalNumericID(id))
}
