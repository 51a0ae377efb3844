package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"fletch/client"
)

// matchFlags picks the messages of a bulk action.
type matchFlags struct {
	queueFlags
	All      bool     `group:"Which messages:" help:"Every message in the queue."`
	Selector *string  `group:"Which messages:" placeholder:"SELECTOR" help:"Those that match."`
	Origin   *string  `group:"Which messages:" placeholder:"ADDRESS" help:"Those that came from this address. It can go with --selector."`
	ID       []string `group:"Which messages:" name:"id" placeholder:"ID" help:"These messages. ID@SENT, with the time that browse shows, finds one at any depth."`
}

// Validate is called by kong.
func (f matchFlags) Validate() error {
	filtered, picked := f.Selector != nil || f.Origin != nil, len(f.ID) > 0
	switch {
	case !f.All && !filtered && !picked:
		return errors.New("say which messages, with --all, --selector, --origin or --id")
	case f.All && (filtered || picked), filtered && picked:
		return errors.New("--all and --id each stand alone: only --selector and --origin go together")
	}
	return nil
}

func (f matchFlags) match(ctx context.Context, s *session) (client.MessageMatch, error) {
	broker, err := s.brokerToWrite(ctx, f.queueFlags)
	match := client.MessageMatch{Broker: broker, Queue: f.Queue, All: f.All, Selector: f.Selector, OriginalAddress: f.Origin}
	for _, given := range f.ID {
		id, sent, timed := strings.Cut(strings.TrimSpace(given), "@")
		pick := client.MessagePick{MessageId: id}
		if timed {
			pick.Timestamp = &sent
		}
		match.Messages = append(match.Messages, pick)
	}
	return match, err
}

func source(match client.MessageMatch) string {
	return fmt.Sprintf("from %q on %s", match.Queue, match.Broker)
}

type retryCommand struct {
	matchFlags
	startFlags
}

func (retryCommand) Help() string {
	return `Examples:

	fletch retry DLQ --origin orders --limit 10
	fletch retry DLQ --origin orders --max-target-depth 1000 --pause-after-arrivals 100`
}

func (c retryCommand) Run(ctx context.Context, s *session) error {
	match, err := c.match(ctx, s)
	if err != nil {
		return err
	}
	return c.start(ctx, s, job{"Retry", source(match), "bulkRetry", queueOf(match), func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Retry(ctx, s.api, match, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

type parkCommand struct {
	matchFlags
	startFlags
}

func (parkCommand) Help() string {
	return `Example:

	fletch park DLQ --origin newsletter --reason 'Until the morning'`
}

func (c parkCommand) Run(ctx context.Context, s *session) error {
	match, err := c.match(ctx, s)
	if err != nil {
		return err
	}
	return c.start(ctx, s, job{"Park", source(match), "bulkPark", queueOf(match), func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Park(ctx, s.api, match, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

type deleteCommand struct {
	matchFlags
	startFlags
}

func (deleteCommand) Help() string {
	return `Example:

	fletch delete DLQ --origin newsletter --reason 'Of no use a day late'`
}

func (c deleteCommand) Run(ctx context.Context, s *session) error {
	match, err := c.match(ctx, s)
	if err != nil {
		return err
	}
	return c.start(ctx, s, job{"Delete", source(match) + " for good", "bulkDelete", queueOf(match), func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Delete(ctx, s.api, match, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

type moveCommand struct {
	matchFlags
	Target   string  `arg:"" predictor:"queue" help:"The queue to move them to."`
	ToBroker *string `placeholder:"NAME" predictor:"broker" help:"The target's broker, if it is another."`
	startFlags
}

func (moveCommand) Help() string {
	return `Examples:

	fletch move orders orders.slow --selector 'JMSPriority < 4' --rate 200
	fletch move orders orders --all --broker old --to-broker new`
}

func (c moveCommand) Run(ctx context.Context, s *session) error {
	match, err := c.match(ctx, s)
	if err != nil {
		return err
	}
	way := fmt.Sprintf("%s to %q", source(match), c.Target)
	if c.ToBroker != nil && *c.ToBroker != match.Broker {
		return c.start(ctx, s, job{"Move", way + " on " + *c.ToBroker, "bulkTransfer", queueOf(match), func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
			answer, err := client.Transfer(ctx, s.api, match, *c.ToBroker, c.Target, o, c.Reason, dryRun)
			return answer.Result, err
		}})
	}
	return c.start(ctx, s, job{"Move", way, "bulkMove", queueOf(match), func(ctx context.Context, o client.BulkOptions, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Move(ctx, s.api, match, c.Target, o, c.Reason, dryRun)
		return answer.Result, err
	}})
}

func queueOf(match client.MessageMatch) queueFlags { return queueFlags{match.Queue, match.Broker} }
