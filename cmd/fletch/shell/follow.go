package shell

import (
	"context"
	"fmt"
	"time"

	"github.com/Khan/genqlient/graphql"

	"fletch/client"
	"fletch/report"
)

// follow keeps the action up to date, with a progress bar, until it has paused or ended.
// On Ctrl-C it pauses the action if it is to, and otherwise leaves it running.
func (s *session) follow(ctx context.Context, a *client.BulkAction, pauses bool) error {
	if !atWork(*a) {
		return nil
	}
	outliveReaders()
	if pauses = pauses && a.Paced; pauses {
		s.say("Following the action %s. Ctrl-C pauses it.", a.Id)
	} else {
		s.say("Following the action %s. Ctrl-C leaves it running.", a.Id)
	}
	bar := s.newProgress(true)
	defer bar.close()
	err := s.await(ctx, a, bar)
	if err == nil && atWork(*a) && pauses {
		err = s.pause(context.WithoutCancel(ctx), a, bar)
	}
	if err != nil {
		return exitf(unfinished, "%s The action may still be running. To look: %s", explain(err), s.commandLine("action", "follow", a.Id))
	}
	return nil
}

func (s *session) pause(ctx context.Context, a *client.BulkAction, bar *progress) error {
	s.say("Pausing once the batch that is out has ended. Another Ctrl-C does not wait.")
	answer, err := client.Pause(ctx, s.api, a.Id, new("Interrupted in a shell"), false)
	if err != nil {
		return err
	}
	// A conflict says that it has just stopped by itself.
	if refusal := answer.Result.Error; refusal != nil && refusal.Code != client.ErrorCodeConflict {
		return refusal
	}
	return s.await(ctx, a, bar)
}

// await returns once the action is no longer at work, or ctx has ended.
func (s *session) await(ctx context.Context, a *client.BulkAction, bar *progress) error {
	operation := &graphql.Request{Query: client.WatchAction_Operation, Variables: map[string]any{"id": a.Id}}
	toldOf := map[string]bool{}
	for state, err := range subscribe[client.WatchActionResponse](ctx, s, operation, true, patience) {
		if err != nil {
			return err
		}
		*a = state.BulkAction
		// A subscription that others share can open with the state from just before a resume.
		if a.State == client.BulkStatePaused {
			if now, err := client.Action(ctx, s.api, a.Id); err == nil && now.BulkAction != nil {
				*a = *now.BulkAction
			}
		}
		bar.show(stepOf(*a))
		if !atWork(*a) {
			break
		}
		for _, notice := range a.Notices {
			if !toldOf[notice.Code] { // its numbers may change with each batch
				toldOf[notice.Code] = true
				s.notify(notice)
			}
		}
	}
	return nil
}

func atWork(a client.BulkAction) bool {
	return a.State == client.BulkStateQueued || a.State == client.BulkStateRunning
}

func stepOf(a client.BulkAction) step {
	now := step{done: a.Done.Value, perSecond: a.PerSecond}
	if a.Matches != nil && a.Matches.Exact {
		now.total = a.Matches.Value
	}
	if a.Limit != nil && (now.total == 0 || *a.Limit < now.total) {
		now.total = *a.Limit
	}
	if a.EstimatedEnd != nil {
		now.end, _ = time.Parse(time.RFC3339, *a.EstimatedEnd) // zero is not known
	}
	return now
}

func summary(a client.BulkAction) table {
	text := fmt.Sprintf("%s %s %s: %s done", a.Id, a.Kind, a.State, countText(a.Done))
	if a.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", a.Skipped)
	}
	if a.Unaccounted > 0 {
		text += fmt.Sprintf(", %d unaccounted for", a.Unaccounted)
	}
	return line("%s", text)
}

// verdict tells what became of an action, and returns nil only if it has done all that was asked.
// With yes, a command that it suggests has --yes too.
func (s *session) verdict(a client.BulkAction, yes bool) error {
	s.notify(a.Notices...)
	s.notify(a.Done.Notices...)
	s.notifyMissed(a.Missed)
	if a.Error != nil {
		s.say("%s", inShellWords(explain(a.Error)))
	}
	s.pointToBin(a)
	switch {
	case atWork(a):
		return exitf(unfinished, "The action goes on in the server. To follow it: %s", s.commandLine("action", "follow", a.Id))
	case a.State == client.BulkStatePaused:
		return exitf(unfinished, "The action is paused. To resume it: %s", s.resumeLine(a, yes))
	case a.State == client.BulkStateCancelled:
		return exitf(unfinished, "The action was cancelled. What it had done stays done.")
	case a.State == client.BulkStateFailed && a.Done.Exact && a.Done.Value == 0:
		return exitf(failed, "The action has failed, and changed nothing.")
	case a.State != client.BulkStateSucceeded, !a.Done.Exact:
		return exitf(unfinished, "It is not certain how much was done. Look at the queue before you run it again.")
	case a.Unaccounted > 0:
		return exitf(unfinished, "The broker's counters do not account for %s.", report.Plural(a.Unaccounted, "message"))
	}
	return leftOut(a.Withheld, max(a.Skipped, int64(len(a.Missed))))
}

// leftOut is the error for messages that were asked for, and stay where they are.
func leftOut(withheld *client.Count, skipped int64) error {
	if withheld != nil {
		skipped += withheld.Value
	}
	if skipped > 0 {
		return exitf(unfinished, "It has left out %s.", report.Plural(skipped, "message"))
	}
	return nil
}

func (s *session) resumeLine(a client.BulkAction, yes bool) string {
	words := []string{"action", "resume", a.Id}
	if a.Reason != nil {
		words = append(words, "--reason", *a.Reason)
	}
	if yes {
		words = append(words, "--yes")
	}
	return s.commandLine(words...)
}
