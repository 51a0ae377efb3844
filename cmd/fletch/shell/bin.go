package shell

import (
	"context"
	"fmt"

	"fletch/client"
)

type binCommand struct {
	List    binListCommand    `cmd:"" help:"List the bins of parked messages, oldest first."`
	Restore binRestoreCommand `cmd:"" help:"Put a bin's messages back in their queue."`
	Retry   binRetryCommand   `cmd:"" help:"Send a bin's dead letters straight to where they had failed."`
	Delete  binDeleteCommand  `cmd:"" help:"Delete a bin's messages for good. It needs --reason."`
}

func (binCommand) Help() string { return binListCommand{}.Help() }

type binListCommand struct {
	ownerFlags
	serverFlags
}

func (binListCommand) Help() string {
	return `Example:

	fletch bin list --queue DLQ`
}

func (c binListCommand) Run(ctx context.Context, s *session) error {
	listed, err := client.Bins(ctx, s.api, c.Broker, c.Queue)
	if err != nil {
		return err
	}
	if err := c.checkEmpty(ctx, s, len(listed.Bins)); err != nil {
		return err
	}
	t := table{{"ID", "BROKER", "QUEUE", "MESSAGES", "AGE", "BY", "REASON"}}
	for _, bin := range listed.Bins {
		s.notify(bin.Count.Notices...)
		t = append(t, []string{bin.Id, bin.Broker, bin.Queue, countText(bin.Count), ago(bin.CreatedAt), bin.Actor, cell(bin.Reason)})
	}
	return s.print(listed.Bins, t)
}

// binFlags is what every command takes that empties a bin.
type binFlags struct {
	ID string `arg:"" help:"The bin's id."`
	startFlags
}

// empty starts a job on the bin's messages. Its way comes after the bin's name.
func (f binFlags) empty(ctx context.Context, s *session, j job) error {
	bin, err := s.findBin(ctx, f.ID)
	if err != nil {
		return err
	}
	j.way = fmt.Sprintf("from the bin %s of %q on %s%s", bin.Id, bin.Queue, bin.Broker, j.way)
	j.queue = queueFlags{bin.Queue, bin.Broker}
	return f.start(ctx, s, j)
}

func (s *session) findBin(ctx context.Context, id string) (*client.Bin, error) {
	found, err := client.FindBin(ctx, s.api, id)
	if err == nil && found.Bin == nil {
		return nil, exitf(refused, "NOT_FOUND: There is no bin %q that you may view. `fletch bin list` lists them.", id)
	}
	return found.Bin, err
}

// pointToBin says how to undo an action that has ended with messages in a bin.
func (s *session) pointToBin(a client.BulkAction) {
	if a.Bin != nil && a.FinishedAt != nil {
		s.say("The bin %s holds messages. To put them back: %s", a.Bin.Id, s.commandLine("bin", "restore", a.Bin.Id))
	}
}

type binRestoreCommand struct{ binFlags }

func (binRestoreCommand) Help() string {
	return `Example:

	fletch bin restore k5q2vxhz7mw3c6ta`
}

func (c binRestoreCommand) Run(ctx context.Context, s *session) error {
	return c.empty(ctx, s, job{verb: "Restore", mutation: "bulkMove", send: func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.RestoreBin(ctx, s.api, c.ID, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

type binRetryCommand struct{ binFlags }

func (binRetryCommand) Help() string {
	return `Example:

	fletch bin retry k5q2vxhz7mw3c6ta --max-target-depth 1000`
}

func (c binRetryCommand) Run(ctx context.Context, s *session) error {
	return c.empty(ctx, s, job{verb: "Retry", mutation: "bulkRetry", send: func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.RetryBin(ctx, s.api, c.ID, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

type binDeleteCommand struct{ binFlags }

func (binDeleteCommand) Help() string {
	return `Example:

	fletch bin delete k5q2vxhz7mw3c6ta --reason 'Nobody has missed them'`
}

func (c binDeleteCommand) Run(ctx context.Context, s *session) error {
	return c.empty(ctx, s, job{verb: "Delete", way: " for good", mutation: "bulkDelete", send: func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.DeleteBin(ctx, s.api, c.ID, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}
