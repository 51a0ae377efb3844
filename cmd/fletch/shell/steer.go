package shell

import (
	"cmp"
	"context"
	"fmt"

	"fletch/client"
)

// steering sends a pause, a resume or a cancel.
type steering func(ctx context.Context, dryRun bool) (client.BulkResult, error)

// steer shows the dry run, asks, and sends the write. With --dry-run it prints that, and stops.
func (f writeFlags) steer(ctx context.Context, s *session, verb string, send steering) (client.BulkResult, error) {
	preview, err := send(ctx, true)
	if err = s.answered(preview, err); err != nil {
		return preview, err
	}
	a := preview.Action
	deed := fmt.Sprintf("%s the %s from %q on %s, with %s done", verb, a.Kind, a.Queue, a.Broker, step{done: a.Done.Value, total: stepOf(*a).total})
	if f.DryRun {
		return preview, s.print(preview, line("Dry run: %s.", deed))
	}
	if err := f.confirm(ctx, s, deed); err != nil {
		return preview, err
	}
	result, err := send(context.WithoutCancel(ctx), false)
	if mayHaveArrived(err) {
		return result, exitf(unfinished, "%v It may have been done. To look: %s", err, s.commandLine("action", "follow", a.Id, "--no-pause"))
	}
	return result, s.answered(result, err)
}

// stop pauses or cancels an action, and waits until it has stopped.
func (f writeFlags) stop(ctx context.Context, s *session, verb string, send steering) error {
	result, err := f.steer(ctx, s, verb, send)
	if err != nil || f.DryRun {
		return err
	}
	a := result.Action
	err = s.follow(ctx, a, false)
	if err == nil && atWork(*a) {
		err = exitf(unfinished, "The action will stop once the batch that is out has ended.")
	}
	if a.State == client.BulkStatePaused {
		s.say("To resume it: %s", s.resumeLine(*a, s.keyboard == nil))
	}
	s.pointToBin(*a)
	return conclude(s.print(result, summary(*a)), err)
}

type actionPauseCommand struct {
	actionID
	writeFlags
}

func (actionPauseCommand) Help() string {
	return `Example:

	fletch action pause k5q2vxhz7mw3c6ta`
}

func (c actionPauseCommand) Run(ctx context.Context, s *session) error {
	c.Yes = true // a pause is the brake, and a resume undoes it
	return c.stop(ctx, s, "Pause", func(ctx context.Context, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Pause(ctx, s.api, c.ID, c.Reason, dryRun)
		return answer.Result, err
	})
}

type actionCancelCommand struct {
	actionID
	writeFlags
}

func (actionCancelCommand) Help() string {
	return `Example:

	fletch action cancel k5q2vxhz7mw3c6ta`
}

func (c actionCancelCommand) Run(ctx context.Context, s *session) error {
	return c.stop(ctx, s, "Cancel", func(ctx context.Context, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Cancel(ctx, s.api, c.ID, c.Reason, dryRun)
		return answer.Result, err
	})
}

type actionResumeCommand struct {
	actionID
	paceFlags
	Hold   *bool `group:"How:" negatable:"" help:"Whether to pause the source's deliveries while it works."`
	Detach bool  `help:"Print the action's id once it is running, and leave it to the server."`
	writeFlags
}

func (actionResumeCommand) Help() string {
	return `What is not given stays as it was. Example:

	fletch action resume k5q2vxhz7mw3c6ta --rate 50`
}

func (c actionResumeCommand) Run(ctx context.Context, s *session) error {
	var pace *client.PaceInput
	if c.paceFlags != (paceFlags{}) {
		// A new pace replaces all of the old, whose guards must not go unnoticed.
		a, err := c.find(ctx, s)
		if err != nil {
			return err
		}
		pace = &client.PaceInput{
			PerSecond:          cmp.Or(c.Rate, a.RateLimit),
			MaxTargetDepth:     cmp.Or(c.MaxTargetDepth, a.MaxTargetDepth),
			PauseAfterArrivals: cmp.Or(c.PauseAfterArrivals, a.PauseAfterArrivals),
		}
	}
	result, err := c.steer(ctx, s, "Resume", func(ctx context.Context, dryRun bool) (client.BulkResult, error) {
		answer, err := client.Resume(ctx, s.api, c.ID, pace, c.Hold, c.Reason, dryRun)
		return answer.Result, err
	})
	if err != nil || c.DryRun {
		return err
	}
	return c.attend(ctx, s, result, c.Detach)
}
