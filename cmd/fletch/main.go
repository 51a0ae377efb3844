// Command fletch is a GraphQL API for operating Apache Artemis brokers.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"fletch/cmd/fletch/shell"
	"fletch/graph"
)

// version is set by the Makefile.
var version string

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Serve the GraphQL API, and GraphiQL."`
	Check   checkCommand   `cmd:"" help:"Check the configuration, the database and each broker."`
	Token   tokenCommand   `cmd:"" help:"Create, list and revoke tokens."`
	Policy  policyCommand  `cmd:"" help:"Keep the grants and masking rules in a file."`
	Audit   auditCommand   `cmd:"" help:"Verify, export and prune the audit trail."`
	Schema  schemaCommand  `cmd:"" help:"Print the GraphQL schema."`
	Version versionCommand `cmd:"" help:"Print the version."`

	shell.Commands `group:"Clients of a running server:"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	parser := kong.Must(&commands{}, kong.Name("fletch"), kong.Description("A GraphQL API for operating Apache Artemis brokers."),
		kong.ShortUsageOnError(), kong.BindTo(ctx, (*context.Context)(nil)))
	shell.Complete(parser)
	args := os.Args[1:]
	if shell.Owns(parser, args) {
		os.Exit(shell.Main(parser, args))
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "fletch:", err)
		os.Exit(1)
	}
}

type schemaCommand struct{}

func (schemaCommand) Run() error {
	_, err := fmt.Print(graph.SDL())
	return err
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("fletch", ownVersion())
	return err
}

func ownVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
