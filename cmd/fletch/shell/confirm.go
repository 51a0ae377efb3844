package shell

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// writeFlags is what every write takes.
type writeFlags struct {
	Reason *string `placeholder:"TEXT" help:"Why you do it, for the audit trail."`
	DryRun bool    `help:"Show what would be done, and change nothing."`
	Yes    bool    `short:"y" help:"Do not ask. Without a terminal, nothing is done unless this is given."`
	serverFlags
}

// canAsk reports whether there is a person to answer.
func canAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// confirm returns nil if the user agrees to a deed, such as `Retry 3 messages from "DLQ"`.
func (f writeFlags) confirm(ctx context.Context, s *session, deed string) error {
	if f.Yes {
		s.say("%s.", deed)
		return nil
	}
	if !canAsk() {
		return exitf(wrongUsage, "%s? There is no terminal to ask on, so nothing was done. Give --yes.", deed)
	}
	fmt.Fprintf(os.Stderr, "%s? [y/N] ", plain(deed))
	answer, err := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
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
