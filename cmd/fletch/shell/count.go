package shell

import (
	"context"
	"fmt"

	"fletch/client"
)

type countCommand struct {
	queueFlags
	Selector *string `placeholder:"SELECTOR" help:"Only the messages that match."`
	ByOrigin bool    `help:"Count them by the address that they came from, as for a dead-letter queue."`
	serverFlags
}

func (countCommand) Help() string {
	return `Example:

	fletch count DLQ --by-origin`
}

func (c countCommand) Run(ctx context.Context, s *session) error {
	broker, err := s.brokerToRead(ctx, c.queueFlags)
	if err != nil {
		return err
	}
	count := c.countAll
	if c.ByOrigin {
		count = c.countByOrigin
	}
	exact, err := count(ctx, s, broker)
	if err == nil && !exact {
		return exitf(unfinished, "The broker could not count them all, so there may be more.")
	}
	return err
}

func (c countCommand) countAll(ctx context.Context, s *session, broker string) (exact bool, err error) {
	found, err := client.CountMessages(ctx, s.api, broker, c.Queue, c.Selector)
	if err != nil {
		return false, err
	}
	if found.Queue == nil {
		return false, noQueue(broker, c.Queue)
	}
	count := found.Queue.Count
	s.notify(count.Notices...)
	return count.Exact, s.print(count, line("%d", count.Value))
}

func (c countCommand) countByOrigin(ctx context.Context, s *session, broker string) (exact bool, err error) {
	found, err := client.CountByOrigin(ctx, s.api, broker, c.Queue, c.Selector)
	if err != nil {
		return false, err
	}
	if found.Queue == nil {
		return false, noQueue(broker, c.Queue)
	}
	grouped := found.Queue.CountByOriginalAddress
	s.notify(grouped.Notices...)
	t := table{{"ORIGIN", "COUNT", "SELECTOR"}}
	for _, bucket := range grouped.Buckets {
		t = append(t, []string{cell(bucket.Value), fmt.Sprint(bucket.Count), bucket.Selector})
	}
	return grouped.Exact, s.print(grouped, t)
}
