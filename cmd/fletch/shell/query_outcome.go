package shell

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"fletch/client"
)

// ownAlias starts the names of the fields that are added to a user's mutation, and taken out of its answer.
const ownAlias = "fletchShell_"

// selectOutcomes has every write say how it ended, whatever its author has selected.
func selectOutcomes(document *ast.QueryDocument, selections ast.SelectionSet, visited map[string]bool) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.InlineFragment:
			selectOutcomes(document, selection.SelectionSet, visited)
		case *ast.FragmentSpread:
			if fragment := document.Fragments.ForName(selection.Name); fragment != nil && !visited[fragment.Name] {
				visited[fragment.Name] = true
				selectOutcomes(document, fragment.SelectionSet, visited)
			}
		case *ast.Field:
			if len(selection.SelectionSet) > 0 {
				selection.SelectionSet = append(selection.SelectionSet,
					ownField("outcome"), ownField("error", "code", "message"), ownField("notices", "level", "message"))
			}
		}
	}
}

func ownField(name string, below ...string) *ast.Field {
	field := &ast.Field{Alias: ownAlias + name, Name: name}
	for _, name := range below {
		field.SelectionSet = append(field.SelectionSet, &ast.Field{Alias: name, Name: name})
	}
	return field
}

// takeOutcomes removes the added fields from the data, and prints their notices.
// It returns what sets the exit status, given the error that came with the data.
func (s *session) takeOutcomes(data object, failure error) error {
	changed := false
	for i, write := range data {
		var own struct {
			Outcome client.Outcome    `json:"fletchShell_outcome"`
			Error   *client.UserError `json:"fletchShell_error"`
			Notices []client.Notice   `json:"fletchShell_notices"`
		}
		var result object
		if json.Unmarshal(write.value, &own) != nil || json.Unmarshal(write.value, &result) != nil {
			continue // it is __typename
		}
		result = slices.DeleteFunc(result, func(m member) bool { return strings.HasPrefix(m.name, ownAlias) })
		data[i].value, _ = result.MarshalJSON()
		s.notify(own.Notices...)
		changed = changed || slices.Contains([]client.Outcome{client.OutcomeSucceeded, client.OutcomeStarted, client.OutcomeUnknown}, own.Outcome)
		failure = cmp.Or(failure, outcomeError(own.Outcome, own.Error))
	}
	if failure != nil && changed {
		return exitf(unfinished, "%s", explain(failure))
	}
	return failure
}

// object is a JSON object that keeps the order of its members, which in GraphQL is the author's. Nil is null.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

func (o *object) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); start != json.Delim('{') {
		return err
	}
	for *o = (object{}); decoder.More(); {
		name, err := decoder.Token()
		var value json.RawMessage
		if err = cmp.Or(err, decoder.Decode(&value)); err != nil {
			return err
		}
		*o = append(*o, member{name.(string), value})
	}
	return nil
}

// MarshalJSON relies on GraphQL's names needing no escapes.
func (o object) MarshalJSON() ([]byte, error) {
	if o == nil {
		return []byte("null"), nil
	}
	members := make([][]byte, len(o))
	for i, m := range o {
		members[i] = append([]byte(`"`+m.name+`":`), m.value...)
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
