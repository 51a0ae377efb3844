package server

import (
	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/graph"
)

// What Go and gqlgen hold for the things that cannot be counted byte by byte,
// rounded up. The benchmark's memory suite shows whether these are enough.
const (
	// requestBytes is a request's goroutine, its buffers and its contexts.
	requestBytes = 32 << 10
	// goroutineBytes is the stack of a resolver that waits, and parkedBytes that of a field that has yet to begin.
	goroutineBytes, parkedBytes = 16 << 10, 8 << 10
	// itemBytes is one object of a list until it has been written, and fieldBytes each of its fields.
	itemBytes, fieldBytes = 512, 128
	// syntaxBytes is a parsed document, for each byte of its text.
	syntaxBytes = 64
	// valueBytes is one decoded value of JSON, beside its text.
	valueBytes = 256
	// textCopies is how often a text is copied on its way in, and again on its way to a broker.
	textCopies = 4
	// outcomeBytes is one field of a mutation's answer, whose texts are as short as the trail's.
	outcomeBytes = 4 << 10
	// queueSeriesBytes is the metrics of one queue during a scrape, and findingSeriesBytes that of a finding.
	queueSeriesBytes, findingSeriesBytes = 3072, 1024
	// subscriberBytes is one more member of a feed, feedBytes the feed's goroutines, and watchedBytes each of its rows.
	subscriberBytes, feedBytes, watchedBytes = 1536, 32 << 10, 64
)

// itemCost is that of one item of a list. The lists within it are counted when they come.
func itemCost(set ast.SelectionSet) int {
	cost := itemBytes
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			cost += fieldBytes
			if len(s.SelectionSet) > 0 && s.Definition.Type.Elem == nil {
				cost += itemCost(s.SelectionSet)
			}
		case *ast.InlineFragment:
			cost += itemCost(s.SelectionSet) - itemBytes
		case *ast.FragmentSpread:
			cost += itemCost(s.Definition.SelectionSet) - itemBytes
		}
	}
	return cost
}

// runningCost is what can be told of an operation before it runs: each use of a
// variable copies it anew, and a mutation pays for its answer before it acts.
func runningCost(operation *graphql.OperationContext) int {
	costs := map[string]int{}
	for name, value := range operation.Variables {
		costs[name] = valueCost(value, textCopies)
	}
	var selections, allFields, dearestField int
	eachSelection(operation.Operation.SelectionSet, func(selection ast.Selection) {
		selections++
		if field, ok := selection.(*ast.Field); ok {
			cost := 0
			for _, argument := range field.Arguments {
				cost += usesCost(argument.Value, costs)
			}
			allFields += cost
			dearestField = max(dearestField, cost)
		}
	})
	if operation.Operation.Operation == ast.Mutation { // whose fields run one by one
		return dearestField + selections*outcomeBytes
	}
	return allFields
}

func usesCost(value *ast.Value, variables map[string]int) (cost int) {
	if value.Kind == ast.Variable {
		return variables[value.Raw]
	}
	for _, child := range value.Children {
		cost += usesCost(child.Value, variables)
	}
	return cost
}

// valueCost is that of decoded JSON, with so many copies of each text.
func valueCost(value any, copies int) int {
	cost := valueBytes
	switch value := value.(type) {
	case string:
		cost += copies * len(value)
	case []any:
		for _, item := range value {
			cost += valueCost(item, copies)
		}
	case map[string]any:
		for _, item := range value {
			cost += valueCost(item, copies)
		}
	}
	return cost
}

// feedCost is what a subscription's execution holds beside its states.
func (e *engine) feedCost(operation *graphql.OperationContext) int {
	rows, _ := e.rowsAsked(operation)
	return feedBytes + syntaxBytes*len(operation.RawQuery) + valueCost(operation.Variables, 1) + runningCost(operation) + rows*watchedBytes
}

// rowsAsked returns a subscription's `first`, or 0, and the fewest bytes that such a row can have.
func (e *engine) rowsAsked(operation *graphql.OperationContext) (rows, width int) {
	field := graphql.CollectFields(operation, operation.Operation.SelectionSet, []string{"Subscription"})[0]
	rows, _ = graph.UnmarshalInt(field.ArgumentMap(operation.Variables)["first"]) // the resolver names a bad one
	for _, column := range graphql.CollectFields(operation, field.Selections, nil) {
		width += len(column.Alias) + len(`"":0,`)
	}
	return min(max(rows, 0), e.limits.Queues), width
}
