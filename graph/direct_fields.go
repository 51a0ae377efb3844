package graph

import (
	"context"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"fletch/broker"
	"fletch/ops"
)

// These repeat gqlgen.yml's bindings for WriteDirectly. Tests hold the two ways to the same answer.

func queueField(ctx context.Context, field graphql.CollectedField) appender[*ops.Queue] {
	switch field.Name {
	case "id":
		return func(text []byte, q *ops.Queue) []byte { return appendString(text, q.ID()) }
	case "name":
		return func(text []byte, q *ops.Queue) []byte { return appendString(text, q.Name()) }
	case "stats":
		columns := Columns(graphql.CollectFields(graphql.GetOperationContext(ctx), field.Selections, queueStats))
		return func(text []byte, q *ops.Queue) []byte { return columns.appendRow(text, q.Stats) }
	}
	return nil
}

func messageField(ctx context.Context, field graphql.CollectedField) appender[*ops.Message] {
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

var messageScalars = map[string]appender[*ops.Message]{
	"messageId":    part((*ops.Message).MessageID, func(text []byte, id int64) []byte { return appendMarshaled(text, MarshalNumericID(id)) }),
	"userId":       optional((*ops.Message).UserID, appendString),
	"type":         optional((*ops.Message).Type, appendEnum),
	"protocol":     optional((*ops.Message).Protocol, appendString),
	"priority":     part((*ops.Message).Priority, appendInteger),
	"durable":      part((*ops.Message).Durable, strconv.AppendBool),
	"redelivered":  optional((*ops.Message).Redelivered, strconv.AppendBool),
	"size":         optional((*ops.Message).Size, appendInteger),
	"timestamp":    part((*ops.Message).Timestamp, appendDateTime),
	"expiresAt":    part((*ops.Message).ExpiresAt, appendDateTime),
	"scheduledFor": part((*ops.Message).ScheduledFor, appendDateTime),
	"address":      optional((*ops.Message).Address, appendString),
}

func bodyField(_ context.Context, field graphql.CollectedField) appender[broker.Body] {
	switch field.Name {
	case "text":
		return part(func(b broker.Body) *string { return b.Text }, orNull(appendString))
	case "base64":
		return part(func(b broker.Body) *string { return b.Base64 }, orNull(appendString))
	case "complete":
		return part(func(b broker.Body) bool { return b.Complete }, strconv.AppendBool)
	}
	return nil
}

func propertyField(_ context.Context, field graphql.CollectedField) appender[broker.Property] {
	switch field.Name {
	case "name":
		return part(func(p broker.Property) string { return p.Name }, appendString)
	case "type":
		return part(func(p broker.Property) broker.PropertyType { return p.Type }, appendEnum)
	case "value":
		return part(func(p broker.Property) *string { return p.Value }, orNull(appendString))
	case "complete":
		return part(func(p broker.Property) bool { return p.Complete }, strconv.AppendBool)
	}
	return nil
}

// part writes what get takes from an object. Like orNull, it is nil if write is.
func part[T, V any](get func(T) V, write appender[V]) appender[T] {
	if write == nil {
		return nil
	}
	return func(text []byte, of T) []byte { return write(text, get(of)) }
}

// optional is part for a method that says whether there is a value.
func optional[T, V any](get func(T) (V, bool), write appender[V]) appender[T] {
	return func(text []byte, of T) []byte {
		if value, known := get(of); known {
			return write(text, value)
		}
		return append(text, "null"...)
	}
}

func orNull[V any](write appender[V]) appender[*V] {
	if write == nil {
		return nil
	}
	return func(text []byte, value *V) []byte {
		if value == nil {
			return append(text, "null"...)
		}
		return write(text, *value)
	}
}

func appendEnum[V ~string](text []byte, value V) []byte { return appendString(text, string(value)) }

func appendInteger[V int | int64](text []byte, n V) []byte {
	return strconv.AppendInt(text, int64(n), 10)
}
