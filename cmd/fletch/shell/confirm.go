package shell

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"fletch/client"
)

// writeFlags is what every write takes.
type writeFlags struct {
	Reason *string `placeholder:"TEXT" help:"Why you do it, for the audit trail."`
	DryRun bool    `help:"Show what would be done, and change nothing."`
	Yes    bool    `short:"y" help:"Do not ask. Without a terminal, nothing is done unless this is given."`
	serverFlags
}

// AfterApply is called by kong.
func (writeFlags) AfterApply() error {
	outliveReaders()
	return nil
}

// keyboard returns the standard input if a person can answer there, or else nil.
func keyboard() *os.File {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return os.Stdin
}

// askPastInput is for a command whose standard input holds its data. One who sees the question answers at their terminal.
func (s *session) askPastInput() {
	if s.keyboard == nil && term.IsTerminal(int(os.Stderr.Fd())) {
		s.keyboard, _ = os.Open("/dev/tty") // without one, nobody is asked
	}
}

// checkReason spares a person the question about a mutation that would then be refused, since a dry run needs no reason.
func (f writeFlags) checkReason(ctx context.Context, s *session, broker, queue, mutation string) error {
	if f.Yes || s.keyboard == nil || f.Reason != nil {
		return nil
	}
	found, _ := client.Abilities(ctx, s.api, broker, queue) // the write says what is wrong
	if found.Queue != nil && slices.Contains(found.Queue.Abilities, client.Ability{Action: mutation, ReasonRequired: true}) {
		return &client.UserError{Code: client.ErrorCodeReasonRequired}
	}
	return nil
}

// confirm returns nil if the user agrees to a deed, such as `Retry 3 messages from "DLQ"`.
func (f writeFlags) confirm(ctx context.Context, s *session, deed string) error {
	if f.Yes {
		s.say("%s.", deed)
		return ctx.Err()
	}
	if s.keyboard == nil {
		return exitf(wrongUsage, "%s? There is no terminal to ask on, so nothing was done. Give --yes.", deed)
	}
	fmt.Fprintf(os.Stderr, "%s? [y/N] ", plain(deed))
	answer, err := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(s.keyboard).ReadString('\n') })
	if err != nil {
		s.say("") // ends the question's line
	} else if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	return exitf(wrongUsage, "It was not confirmed, so nothing was done.")
}

// unlessInterrupted leaves a read that cannot be cancelled to end with the process.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	failure := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		failure <- err
	}()
	select {
	case err := <-failure:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
