package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"fletch/client"
	"fletch/report"
)

// paceFlags is how fast a bulk action goes.
type paceFlags struct {
	Rate               *int   `group:"How:" placeholder:"N" help:"At most so many messages a second."`
	MaxTargetDepth     *int64 `group:"How:" placeholder:"N" help:"Fill no target past this depth, and so send only as fast as its consumers take."`
	PauseAfterArrivals *int64 `group:"How:" placeholder:"N" help:"Pause once so many messages have arrived in the source, as those do that fail again."`
}

// startFlags is what every command takes that starts a bulk action.
type startFlags struct {
	Limit *int64 `group:"How:" placeholder:"N" help:"Only the first so many."`
	paceFlags
	Hold   bool `group:"How:" help:"Pause the source's deliveries while it works."`
	OneGo  bool `group:"How:" help:"Make one call to the broker in place of batches. That cannot be paused."`
	Detach bool `help:"Print the action's id once it has started, and leave it to the server."`
	writeFlags
}

// job is a bulk action to start.
type job struct {
	// The verb and the way stand around the number in a question: Retry 3 messages from "DLQ".
	verb, way string
	// mutation is the one on the queue whose ability says if this needs a reason.
	mutation string
	// queue is the source, or where a bin came from.
	queue queueFlags
	send  func(ctx context.Context, options client.BulkOptions, dryRun bool) (client.BulkResult, error)
}

func (f startFlags) options() (client.BulkOptions, error) {
	options := client.BulkOptions{Limit: f.Limit, HoldDeliveries: f.Hold}
	if !f.OneGo {
		options.Pace = &client.PaceInput{PerSecond: f.Rate, MaxTargetDepth: f.MaxTargetDepth, PauseAfterArrivals: f.PauseAfterArrivals}
	} else if f.paceFlags != (paceFlags{}) {
		return options, exitf(wrongUsage, "--rate, --max-target-depth and --pause-after-arrivals need batches. Leave --one-go out.")
	}
	return options, nil
}

// start shows a job's dry run, asks, starts no more than was confirmed, and follows it.
func (f startFlags) start(ctx context.Context, s *session, j job) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	preview, err := j.send(ctx, options, true)
	if err = s.answered(preview, err); err != nil {
		return err
	}
	scheduled, err := s.scheduledHit(ctx, j, preview)
	if err != nil {
		return err
	}
	amount, expectAtMost := bound(*preview.Matches, scheduled, f.Limit)
	deed := fmt.Sprintf("%s %s %s", j.verb, amount, j.way)
	if f.DryRun {
		return s.print(preview, line("Dry run: %s.", deed))
	}
	if nothing := preview.Matches.Exact && preview.Matches.Value+scheduled == 0; nothing && (f.Yes || s.keyboard != nil) {
		return cmp.Or(s.print(preview, line("There is nothing to do: no message matches.")), leftOut(preview.Withheld, int64(len(preview.Missed))))
	}
	if err := f.checkReason(ctx, s, j.queue.Broker, j.queue.Queue, j.mutation); err != nil {
		return err
	}
	if err := f.confirm(ctx, s, deed); err != nil {
		return err
	}

	options.ExpectAtMost, options.IdempotencyKey = expectAtMost, new(rand.Text())
	started, unknown, err := insist(ctx, s, func(ctx context.Context) (client.BulkResult, error) { return j.send(ctx, options, false) })
	if unknown {
		return exitf(unfinished, "%v The action may have started: look at `%s` before you run this again.", err, s.commandLine("action", "list"))
	}
	if err = s.answered(started, err); err != nil {
		return err
	}
	return f.attend(ctx, s, started, f.Detach)
}

// bound says how many messages are to be confirmed, and what holds the action to that. A limit
// that is the smaller number does so itself, and lets a queue that keeps growing be worked on.
func bound(matches client.Count, scheduled int64, limit *int64) (amount string, expectAtMost *int64) {
	switch {
	case limit != nil && *limit <= matches.Value:
		return fmt.Sprintf("%d of %s", *limit, messages(matches)), nil
	case limit != nil && !matches.Exact:
		return fmt.Sprintf("up to %d of %s", *limit, messages(matches)), nil
	case scheduled > 0:
		return fmt.Sprintf("%s and up to %d scheduled", messages(matches), scheduled), new(matches.Value + scheduled)
	}
	return messages(matches), &matches.Value
}

func messages(count client.Count) string {
	if !count.Exact {
		return "at least " + report.Plural(count.Value, "message")
	}
	return report.Plural(count.Value, "message")
}

// scheduledHit is how many scheduled messages a call in one go may hit. expectAtMost counts them, and `matches` does not.
func (s *session) scheduledHit(ctx context.Context, j job, preview client.BulkResult) (int64, error) {
	if !slices.ContainsFunc(preview.Notices, func(n client.Notice) bool { return n.Code == "SCHEDULED_INCLUDED" }) {
		return 0, nil
	}
	found, err := client.FindQueue(ctx, s.api, j.queue.Broker, j.queue.Queue)
	if found.Queue == nil {
		return 0, err
	}
	return found.Queue.Stats.Scheduled, err
}

// answered prints what a write has to tell, and returns an error unless it went ahead.
func (s *session) answered(result client.BulkResult, err error) error {
	if err != nil {
		return err
	}
	s.notify(result.Notices...)
	if result.Matches != nil {
		s.notify(result.Matches.Notices...)
	}
	s.notifyMissed(result.Missed)
	if result.Error == nil {
		return nil
	}
	cause := *result.Error
	cause.Message = inShellWords(cause.Message)
	if cause.Code == client.ErrorCodeTooManyMatches {
		cause.Message = "More messages match than were confirmed, so nothing was done. Run it again, with --limit if they keep arriving or cannot all be counted."
	}
	return conclude(s.print(result, nil), outcomeError(result.Outcome, &cause))
}

func (s *session) notifyMissed(missed []client.MissedPick) {
	for _, pick := range missed {
		s.notify(client.Notice{Level: client.NoticeLevelWarning, Message: fmt.Sprintf("The message %s is left out. %s", pick.MessageId, pick.Error.Message)})
	}
}

// attend follows an action that has been started or resumed, and prints the answer with the action as it was left.
func (f writeFlags) attend(ctx context.Context, s *session, result client.BulkResult, detach bool) error {
	if detach && ctx.Err() == nil {
		s.say("To follow it: %s", s.commandLine("action", "follow", result.Action.Id))
		return conclude(s.print(result, line("%s", result.Action.Id)))
	}
	err := s.follow(ctx, result.Action, true)
	return conclude(s.print(result, summary(*result.Action)), err, s.verdict(*result.Action, f.Yes))
}
