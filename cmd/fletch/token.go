package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"fletch/ops"
	"fletch/ops/gate"
)

type tokenCommand struct {
	Create tokenCreateCommand `cmd:"" help:"Create a token, and print its secret."`
	List   tokenListCommand   `cmd:"" help:"List the tokens that are not revoked."`
	Revoke tokenRevokeCommand `cmd:"" help:"End a token for good, and delete its grants."`
}

type tokenCreateCommand struct {
	configFlag
	Name string   `arg:"" help:"A name that no token has ever had."`
	Role []string `placeholder:"ROLE" help:"A role or permission to grant everywhere. Repeat it for several."`
}

func (c tokenCreateCommand) Run(ctx context.Context) error {
	return c.withDatabaseOrNew(ctx, func(service *ops.Service) error {
		result := service.CreateToken(ctx, localCaller(), c.Name, time.Time{}, c.Role, gate.Options{})
		if result.Secret != nil {
			if _, err := fmt.Println(*result.Secret); err != nil {
				return err
			}
		}
		return finish(result.Result)
	})
}

type tokenListCommand struct {
	configFlag
}

func (c tokenListCommand) Run(ctx context.Context) error {
	return c.withDatabase(ctx, func(service *ops.Service) error {
		tokens, err := service.Tokens(ctx, localCaller())
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "NAME\tCREATED\tEXPIRES\tLAST USED") // Flush reports a failure
		for _, t := range tokens {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Name, orNever(t.CreatedAt), orNever(t.ExpiresAt), orNever(t.LastUsedAt))
		}
		return table.Flush()
	})
}

func orNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

type tokenRevokeCommand struct {
	configFlag
	Name string `arg:"" help:"The token's name, not its secret."`
}

func (c tokenRevokeCommand) Run(ctx context.Context) error {
	return c.withDatabase(ctx, func(service *ops.Service) error {
		return finish(service.RevokeToken(ctx, localCaller(), c.Name, gate.Options{}))
	})
}
