package shell

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"fletch/client"
)

// watchedQueues is the length of a live list for which none is given. A subscription needs one.
const watchedQueues = 1000

type queuesCommand struct {
	listFlags
	Sort     string `enum:"name,depth,in-rate,out-rate,consumers,age" default:"name" help:"By name, depth, in-rate, out-rate, consumers or age."`
	Limit    *int   `placeholder:"N" help:"Only the first so many (default: all, or with --watch 1000)."`
	Internal bool   `help:"Also the broker's internal queues, and clients' temporary ones."`
	serverFlags
}

func (queuesCommand) Help() string {
	return `Example:

	fletch queues 'orders*' --sort depth --watch`
}

func (c queuesCommand) Run(ctx context.Context, s *session) error {
	if err := s.checkBroker(ctx, c.Broker); err != nil {
		return err
	}
	filter := c.filter()
	filter.IncludeInternal = c.Internal
	order := client.QueueOrder(strings.ToUpper(strings.ReplaceAll(c.Sort, "-", "_")))
	told, err := client.QueueNotices(ctx, s.api, filter)
	if err != nil {
		return err
	}
	s.notify(told.Queues.Notices...)

	if c.Watch {
		c.Limit = cmp.Or(c.Limit, new(watchedQueues))
		variables := map[string]any{"filter": filter, "orderBy": order, "first": c.Limit}
		return watch(ctx, s, client.WatchQueues_Operation, variables, func(state *client.WatchQueuesResponse) view { return c.present(state.QueueDepths) })
	}
	listed, err := client.Queues(ctx, s.api, filter, order, c.Limit)
	if err != nil {
		return err
	}
	return s.show(c.present(listed.QueueDepths))
}

func (c queuesCommand) present(queues []client.QueueStats) view {
	if len(queues) == 0 {
		return view{rows: queues, remarks: []string{"There is no such queue."}}
	}
	v := view{rows: queues, table: table{{"BROKER", "QUEUE", "DEPTH", "CONSUMERS", "IN/S", "OUT/S", "OLDEST", "STATE"}}}
	for _, q := range queues {
		oldest := "-"
		if q.OldestAgeSeconds != nil {
			oldest = durationText(time.Duration(*q.OldestAgeSeconds) * time.Second)
		}
		v.table = append(v.table, []string{q.Broker, q.Queue, fmt.Sprint(q.Depth), fmt.Sprint(q.Consumers), rateText(q.InRate), rateText(q.OutRate), oldest, queueState(q)})
	}
	if c.Limit != nil {
		v.remarks = cutAt(len(queues), *c.Limit)
	}
	return v
}

func queueState(q client.QueueStats) string {
	switch {
	case q.Stale:
		return "stale since " + q.Time
	case q.Paused != nil && *q.Paused:
		return "paused"
	}
	return "-"
}
