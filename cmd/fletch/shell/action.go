package shell

import (
	"context"
	"fmt"
	"strings"

	"fletch/client"
)

// actionsAtOnce is the size of a page of actions.
const actionsAtOnce = 50

type actionCommand struct {
	List   actionListCommand   `cmd:"" help:"List bulk actions, newest first."`
	Follow actionFollowCommand `cmd:"" help:"Show an action's progress until it pauses or ends."`
	Pause  actionPauseCommand  `cmd:"" help:"Pause an action, once the batch that is out has ended. It does not ask."`
	Resume actionResumeCommand `cmd:"" help:"Set a paused action going again, and follow it."`
	Cancel actionCancelCommand `cmd:"" help:"End an action for good. It undoes nothing."`
}

func (actionCommand) Help() string { return actionListCommand{}.Help() }

// ownerFlags picks the actions or the bins of one queue or broker.
type ownerFlags struct {
	Queue  *string `placeholder:"NAME" predictor:"queue" help:"Only those of this queue."`
	Broker *string `placeholder:"NAME" predictor:"broker" help:"Only those on this broker."`
}

// checkEmpty passes a list with rows, which may be of a broker that is no longer configured.
func (f ownerFlags) checkEmpty(ctx context.Context, s *session, rows int) error {
	if rows > 0 || f.Broker == nil {
		return nil
	}
	return s.checkBroker(ctx, *f.Broker)
}

type actionListCommand struct {
	ownerFlags
	State []string `placeholder:"STATE" enum:"queued,running,paused,succeeded,failed,cancelled,unknown" help:"Only in these states: ${enum}."`
	Limit int      `default:"50" help:"At most so many."`
	serverFlags
}

func (actionListCommand) Help() string {
	return `Example:

	fletch action list --state running,paused`
}

func (c actionListCommand) Run(ctx context.Context, s *session) error {
	filter := client.BulkActionFilter{Broker: c.Broker, Queue: c.Queue}
	for _, state := range c.State {
		filter.States = append(filter.States, client.BulkState(strings.ToUpper(state)))
	}
	actions, limit := []client.BulkAction{}, c.Limit
	var after *string
	for more := true; more && len(actions) < limit; {
		answer, err := client.Actions(ctx, s.api, filter, min(actionsAtOnce, limit-len(actions)), after)
		if err != nil {
			return err
		}
		page := answer.BulkActions
		actions, more, after = append(actions, page.Nodes...), page.PageInfo.HasNextPage, page.PageInfo.EndCursor
	}
	if err := c.checkEmpty(ctx, s, len(actions)); err != nil {
		return err
	}
	t := table{{"ID", "KIND", "STATE", "BROKER", "QUEUE", "DONE", "OF", "AGE", "OWNER", "REASON"}}
	for _, a := range actions {
		t = append(t, []string{a.Id, string(a.Kind), string(a.State), a.Broker, a.Queue, countText(a.Done), totalText(a), ago(a.CreatedAt), a.Actor, cell(a.Reason)})
	}
	return s.show(view{actions, t, cutAt(len(actions), limit)})
}

func totalText(a client.BulkAction) string {
	if total := stepOf(a).total; total > 0 {
		return fmt.Sprint(total)
	}
	return "-"
}

// actionID names one action.
type actionID struct {
	ID string `arg:"" help:"The action's id."`
}

func (id actionID) find(ctx context.Context, s *session) (*client.BulkAction, error) {
	answer, err := client.Action(ctx, s.api, id.ID)
	if err == nil && answer.BulkAction == nil {
		return nil, exitf(refused, "NOT_FOUND: There is no action %q that you may view. `fletch action list` lists them.", id.ID)
	}
	return answer.BulkAction, err
}

type actionFollowCommand struct {
	actionID
	NoPause bool `help:"Leave the action running on Ctrl-C, which otherwise pauses it."`
	serverFlags
}

func (actionFollowCommand) Help() string {
	return `Example:

	fletch action follow k5q2vxhz7mw3c6ta --no-pause`
}

func (c actionFollowCommand) Run(ctx context.Context, s *session) error {
	a, err := c.find(ctx, s)
	if err != nil {
		return err
	}
	err = s.follow(ctx, a, !c.NoPause)
	return conclude(s.print(a, summary(*a)), err, s.verdict(*a, false))
}
