package shell

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"fletch/client"
)

// status is an exit status. Scripts branch on it, so none ever changes its meaning.
type status int

const (
	done       status = 0
	failed     status = 1 // or unreachable
	wrongUsage status = 2 // or not confirmed
	refused    status = 3
	unfinished status = 4 // unknown, paused or only partly done
)

// exit is an error that has been put into words, and given its status.
type exit struct {
	status  status
	message string
}

func (e *exit) Error() string { return e.message }

func exitf(s status, format string, args ...any) error {
	return &exit{s, fmt.Sprintf(format, args...)}
}

func statusOf(err error) status {
	if err == nil {
		return done
	}
	if e, ok := errors.AsType[*exit](err); ok {
		return e.status
	}
	coded, ok := errors.AsType[*client.UserError](err)
	if !ok {
		return failed
	}
	switch coded.Code {
	case "", client.ErrorCodeInternal, client.ErrorCodeServerBusy, client.ErrorCodeBrokerBusy, client.ErrorCodeBrokerUnreachable, client.ErrorCodeNoAnswer:
		return failed
	}
	return refused
}

// outcomeError is nil for a write that was done, started or previewed.
func outcomeError(outcome client.Outcome, cause *client.UserError) error {
	switch {
	case cause == nil:
		return nil
	case outcome == client.OutcomeUnknown, cause.Code == client.ErrorCodeMessagesUnaccounted:
		return exitf(unfinished, "%s", explain(cause))
	case outcome == client.OutcomeFailed:
		return exitf(failed, "%s", explain(cause))
	}
	return cause
}

// outliveReaders is for a write. Ctrl-C also ends the `tee` behind
// a command, and a word to that must not end this process before it has paused its action.
func outliveReaders() { signal.Ignore(syscall.SIGPIPE) }

// conclude is the error of a write whose result has been printed. What became of the write comes first.
func conclude(printing error, outcome ...error) error {
	if err := cmp.Or(outcome...); err != nil || printing == nil || errors.Is(printing, syscall.EPIPE) {
		return err
	}
	return exitf(unfinished, "It has gone through, but that cannot be printed: %v.", printing)
}

// mayHaveArrived reports whether a request that failed may have been carried out.
func mayHaveArrived(err error) bool {
	lost, ok := errors.AsType[*client.ConnectionError](err)
	return ok && lost.Sent
}

// explain adds what to do in a shell to an error.
func explain(err error) string {
	if errors.Is(err, context.Canceled) {
		return "Interrupted."
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return err.Error() + " Give its authority as --ca-file."
	}
	if lost, ok := errors.AsType[*client.ConnectionError](err); ok && !lost.Sent {
		return err.Error() + " Check that the server runs, and that --url or FLETCH_URL is its URL."
	}
	coded, ok := errors.AsType[*client.UserError](err)
	if !ok {
		return err.Error()
	}
	switch coded.Code {
	case client.ErrorCodeUnauthenticated:
		return "UNAUTHENTICATED: The token is missing, unknown, expired or revoked. Set FLETCH_TOKEN, or give --token-file. `fletch token create` makes one."
	case client.ErrorCodeReasonRequired:
		return "REASON_REQUIRED: This needs a reason for the audit trail. Give --reason."
	}
	return strings.TrimPrefix(fmt.Sprintf("%s: %s", coded.Code, coded.Message), ": ")
}
