package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
)

// mostTokens bounds the parser's work, and is more than any document that a server takes.
const mostTokens = 100_000

type queryCommand struct {
	File      string   `arg:"" optional:"" default:"-" predictor:"file" help:"The GraphQL document (default: the standard input)."`
	Var       []string `placeholder:"NAME=VALUE" sep:"none" help:"A variable. A String or an ID is taken as it is, and any other type as JSON if it is that. May be repeated."`
	Operation string   `placeholder:"NAME" help:"Which operation, if the document has several."`
	serverFlags
}

func (queryCommand) Help() string {
	return `A mutation is sent without a question, and its outcome sets the exit status. A subscription prints a line for each update. Examples:

	echo '{ brokers { name state } }' | fletch query
	fletch query pause.graphql --var broker=shop --var queue=orders`
}

func (c queryCommand) Run(ctx context.Context, s *session) error {
	if s.apiWords = true; c.File == "-" && s.keyboard != nil {
		s.say("Type the operation, and end it with Ctrl-D.")
	}
	text, err := unlessInterrupted(ctx, func() (string, error) { return readText(c.File) })
	if err != nil {
		return err
	}
	document, operation, err := c.parse(text)
	if err != nil {
		return err
	}
	variables, err := variablesOf(operation, c.Var)
	if err != nil {
		return err
	}
	request := &graphql.Request{Query: text, OpName: operation.Name, Variables: variables}
	if operation.Operation == ast.Subscription {
		return s.stream(ctx, request)
	}
	writes := operation.Operation == ast.Mutation
	if writes {
		outliveReaders()
		selectOutcomes(document, operation.SelectionSet, map[string]bool{})
		var written strings.Builder
		formatter.NewFormatter(&written, formatter.WithIndent("")).FormatQueryDocument(document)
		request.Query = written.String()
	}

	var data object
	err = s.api.MakeRequest(ctx, request, &graphql.Response{Data: &data})
	if writes && mayHaveArrived(err) {
		return exitf(unfinished, "%s The write may have happened: look before you repeat it.", explain(err))
	}
	if data == nil {
		return err
	}
	if writes {
		err = s.takeOutcomes(data, err)
		return conclude(printJSON(data, "  "), err)
	}
	return cmp.Or(printJSON(data, "  "), err)
}

func (c queryCommand) parse(text string) (*ast.QueryDocument, *ast.OperationDefinition, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, nil, exitf(wrongUsage, "The document is not UTF-8. Save it as that.")
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Name: c.File, Input: text}, mostTokens)
	if err != nil {
		return nil, nil, exitf(wrongUsage, "The document is not GraphQL: %v", err)
	}
	if operation := document.Operations.ForName(c.Operation); operation != nil {
		return document, operation, nil
	}
	if len(document.Operations) == 0 {
		return nil, nil, exitf(wrongUsage, "The document has no operation. `fletch query --help` has an example.")
	}
	var names []string
	for _, operation := range document.Operations {
		names = append(names, operation.Name)
	}
	return nil, nil, exitf(wrongUsage, "Give --operation one of the document's names: %s.", strings.Join(names, ", "))
}

// variablesOf goes by the declared types, so that a queue named 42 stays a string.
func variablesOf(operation *ast.OperationDefinition, given []string) (map[string]any, error) {
	variables := map[string]any{}
	for _, pair := range given {
		name, value, paired := strings.Cut(pair, "=")
		declared := operation.VariableDefinitions.ForName(name)
		switch {
		case !paired:
			return nil, exitf(wrongUsage, "--var takes NAME=VALUE, and %q has no =.", pair)
		case declared == nil:
			return nil, exitf(wrongUsage, "The operation declares no variable $%s.", name)
		case declared.Type.NamedType == "String", declared.Type.NamedType == "ID", !json.Valid([]byte(value)):
			variables[name] = value
		default:
			variables[name] = json.RawMessage(value)
		}
	}
	return variables, nil
}

func (s *session) stream(ctx context.Context, request *graphql.Request) error {
	for state, err := range subscribe[json.RawMessage](ctx, s, request, false, forever) {
		if err == nil {
			err = printJSON(state, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
