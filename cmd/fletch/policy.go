package main

import (
	"context"
	"fmt"
	"os"

	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
)

type policyCommand struct {
	Apply  policyApplyCommand  `cmd:"" help:"Make the grants and masking rules match a file, all or nothing."`
	Export policyExportCommand `cmd:"" help:"Print the grants and masking rules as a file that apply reads."`
}

type policyApplyCommand struct {
	configFlag
	File   string `arg:"" help:"A policy file, in YAML or JSON."`
	Prune  bool   `help:"Also delete what the file lacks."`
	DryRun bool   `help:"Show the changes, and make none."`
}

func (c policyApplyCommand) Run(ctx context.Context) error {
	data, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	file, err := policy.ParseFile(c.File, data)
	if err != nil {
		return err
	}
	return c.withDatabaseOrNew(ctx, func(service *ops.Service) error {
		result := service.ApplyPolicy(ctx, localCaller(), file, c.Prune, gate.Options{DryRun: c.DryRun})
		if result.Error == nil {
			c.describe(result.Changes)
		}
		return finish(result.Result)
	})
}

func (c policyApplyCommand) describe(changes policy.Changes) {
	put, extra := changes.Put.Lines(), changes.Extra.Lines()
	for _, line := range put {
		fmt.Println("+", line)
	}
	for _, line := range extra {
		if c.Prune {
			fmt.Println("-", line)
		} else {
			fmt.Println("  not in the file, and kept without --prune:", line)
		}
	}
	switch {
	case len(put) == 0 && (len(extra) == 0 || !c.Prune):
		fmt.Println("Nothing to change.")
	case c.DryRun:
		fmt.Println("This was a dry run: nothing was changed.")
	default:
		fmt.Println("Applied.")
	}
}

type policyExportCommand struct {
	configFlag
}

func (c policyExportCommand) Run(ctx context.Context) error {
	return c.withDatabase(ctx, func(service *ops.Service) error {
		stored, err := service.StoredPolicy(ctx, localCaller())
		if err != nil {
			return err
		}
		_, err = fmt.Print(stored)
		return err
	})
}
