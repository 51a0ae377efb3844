package bulk

import (
	"cmp"

	"fletch/receipt"
	"fletch/report"
)

// finish ends a paced action that has done what it could.
// The reason is that for a message which its relay could not carry.
func (a *Action) finish(whyNotCarried string) {
	if a.Plan.Relay != nil {
		a.explainNotCarried(whyNotCarried)
	}
	if a.Plan.Picks == nil {
		a.explainRest()
	} else if len(a.Misses) > 0 {
		a.Notify(SomeMissed(len(a.Missed())))
	}
	a.succeedUnlessUnaccounted()
}

// explainRest says why matches are left.
func (a *Action) explainRest() {
	limited := a.Limit != nil && a.Taken()+a.Plan.Doubtful >= *a.Limit
	unretryable, missing := a.Plan.Unretryable, a.remaining()
	if a.Matches.Exact {
		// A later plan has also counted what has arrived since.
		left := max(0, a.Matches.Value-a.Done.Value-a.Plan.Doubtful)
		unretryable = min(unretryable, left)
		missing = min(missing, left-unretryable-a.Skipped)
	}
	if unretryable > 0 && !limited {
		a.Skipped += unretryable
		a.Notify(NotRetried(a, unretryable))
	}
	if missing > 0 {
		a.Notify(report.Infof("FEWER_THAN_MATCHED", "It ended %s short of what matched at the start. Consumers may have taken them, or they expired. What has arrived since the start is never taken in their place.", report.Plural(missing, "message")))
	}
}

// account adds what a receipt has shown.
func (a *Action) account(balance receipt.Balance) {
	a.Unaccounted += balance.Unaccounted
	for _, notice := range balance.Notices {
		a.Notify(notice)
	}
}

// stopAfterLoss stops a paced action whose last receipt has not balanced.
func (a *Action) stopAfterLoss() {
	a.doubt()
	if a.remaining() <= 0 && a.Plan.Relay == nil {
		a.finish("")
		return
	}
	a.become(cmp.Or(a.Wanted, Paused), receipt.Unaccounted(a.Unaccounted))
}

// succeedUnlessUnaccounted ends an action that has done its work.
func (a *Action) succeedUnlessUnaccounted() {
	if a.Unaccounted > 0 {
		a.become(Failed, receipt.Unaccounted(a.Unaccounted))
		return
	}
	a.become(Succeeded, nil)
}
