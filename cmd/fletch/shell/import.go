package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"fletch/client"
	"fletch/report"
)

type importCommand struct {
	queueFlags
	File      string   `arg:"" predictor:"file" help:"An export, or the XML of 'artemis consumer --data' or 'artemis data exp'. It may be gzipped. - is the standard input."`
	FromQueue []string `placeholder:"NAME" sep:"none" help:"Of what 'artemis data exp' wrote, only this queue's messages. May be repeated."`
	Partial   bool     `help:"Import an export even though it has been cut, or says that it is not complete."`
	Again     string   `placeholder:"WORD" help:"Import once more what has been imported before. A run with the same word adds nothing twice."`
	PartBytes int      `default:"4194304" placeholder:"N" help:"The size of a request, for a server or a proxy that takes less (default: 4 MiB). Keep it the same when you run an import again."`
	writeFlags
}

func (importCommand) Help() string {
	return `It checks the whole file first. Run it again after an interruption, and nothing is added twice. Examples:

	fletch import DLQ orders.jsonl
	fletch import orders journal.xml --from-queue orders`
}

// importing is one run of an import.
type importing struct {
	importCommand
	session *session
	broker  string
	spool   *spool
	// total is the file's messages, and earlier those in parts that an earlier run has finished.
	total, earlier int64
	// result sums up the answers to the parts.
	result client.ImportResult
}

func (c importCommand) Run(ctx context.Context, s *session) error {
	debug.SetGCPercent(25) // the heap is a few large buffers, which are quick to collect
	file, err := unlessInterrupted(ctx, func() (*os.File, error) { return open(c.File) })
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read from
	if file == os.Stdin {
		s.askPastInput()
	}
	x := &importing{importCommand: c, session: s}
	if x.broker, err = s.brokerToWrite(ctx, c.queueFlags); err != nil {
		return err
	}
	// From here on the server is known to be there, and is waited for.
	target, err := client.FindQueue(ctx, s.api, x.broker, c.Queue)
	if err != nil {
		return err
	}
	if x.spool, err = newSpool(); err != nil {
		return err
	}
	defer x.spool.close()

	if err := x.check(ctx, file); err != nil {
		if x.result.Error != nil {
			return conclude(s.print(x.result, nil), err)
		}
		return err
	}
	deed := fmt.Sprintf("Import %s into %q on %s", report.Plural(x.total, "message"), c.Queue, x.broker)
	if x.earlier > 0 {
		deed += fmt.Sprintf(", less the %d that an earlier run has sent", x.earlier)
	}
	switch {
	case x.total == 0 && target.Queue == nil:
		return noQueue(x.broker, c.Queue)
	case c.DryRun:
		return s.print(x.result, line("Dry run: %s.", deed))
	case x.earlier < x.total:
		if err := c.checkReason(ctx, s, x.broker, c.Queue, "messagesImport"); err != nil {
			return err
		}
		if err := c.confirm(ctx, s, deed); err != nil {
			return err
		}
	case x.total > 0:
		s.say("An earlier run has imported all of these messages, so none is sent. To add them once more, give --again and any word.")
	}
	err = x.send(ctx)
	return conclude(s.print(x.result, x.summary()), err)
}

// request sends one part.
func (x *importing) request(ctx context.Context, p part, dryRun bool) (*client.ImportResponse, error) {
	answer, err := client.Import(ctx, x.session.api, x.broker, x.Queue, p.Lines, p.Key, x.Reason, dryRun)
	if coded, ok := errors.AsType[*client.UserError](err); ok && coded.Code == client.ErrorCodeLimitExceeded {
		coded.Message += " That was for " + p.span() + "."
		if len(p.Numbers) > 1 {
			coded.Message += " Give a smaller --part-bytes."
		}
	}
	return answer, err
}

func (x *importing) send(ctx context.Context) error {
	x.begin(client.OutcomeSucceeded)
	bar := x.session.newTally("Importing", x.total, x.spool.file)
	defer bar.close()
	for p, err := range x.spool.parts() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return x.stopped(err, false)
		}
		answer, unknown, err := insist(ctx, x.session, func(ctx context.Context) (*client.ImportResponse, error) {
			return x.request(ctx, p, false)
		})
		if err != nil {
			return x.stopped(err, unknown)
		}
		if err := x.add(p, answer.Result); err != nil {
			return x.stopped(err, false)
		}
		bar.add(int64(len(p.Numbers)))
	}
	if missing := x.total - x.result.Imported.Value; missing > 0 {
		return exitf(unfinished, "The broker's counters do not account for %s.", report.Plural(missing, "message"))
	}
	return nil
}

func (x *importing) begin(outcome client.Outcome) {
	x.result = client.ImportResult{Outcome: outcome, Notices: []client.Notice{}, Imported: client.Count{Exact: true, Notices: []client.Notice{}}}
}

func isRepeat(answer client.ImportResult) bool {
	return slices.ContainsFunc(answer.Notices, func(n client.Notice) bool { return n.Code == "REPEATED" })
}

// add takes in the answer to a part. Of each kind of notice it prints the first, which says what lines it is about.
func (x *importing) add(p part, answer client.ImportResult) error {
	sum := &x.result
	sum.Imported.Value += answer.Imported.Value
	sum.AuditId = cmp.Or(answer.AuditId, sum.AuditId)
	for _, notice := range answer.Notices {
		if notice.Code != "REPEATED" && !slices.ContainsFunc(sum.Notices, func(n client.Notice) bool { return n.Code == notice.Code }) {
			notice.Message = fmt.Sprintf("First met in %s: %s", p.span(), p.renumber(notice.Message))
			sum.Notices = append(sum.Notices, notice)
			x.session.notify(notice)
		}
	}
	if answer.Error == nil {
		return nil
	}
	answer.Error.Message = p.renumber(answer.Error.Message)
	sum.Outcome, sum.Error, sum.Imported.Exact = answer.Outcome, answer.Error, answer.Imported.Exact || answer.Outcome == client.OutcomeRefused
	return outcomeError(answer.Outcome, answer.Error)
}

// stopped is the error of an import that has not got to its end. With unknown, the last part may have arrived.
func (x *importing) stopped(cause error, unknown bool) error {
	sum := &x.result
	sum.Imported.Exact = sum.Imported.Exact && !unknown
	begun := sum.Imported.Value > 0 || !sum.Imported.Exact
	switch {
	case unknown:
		sum.Outcome = client.OutcomeUnknown
	case sum.Error == nil, begun && sum.Outcome == client.OutcomeRefused:
		sum.Outcome = client.OutcomeFailed
	}
	if !begun {
		return cause
	}
	return exitf(unfinished, "%s The import is not finished. Run the same command again: nothing is added twice.", explain(cause))
}

func (x *importing) summary() table {
	text := fmt.Sprintf("Imported %s of %s", countText(x.result.Imported), report.Plural(x.total, "message"))
	if x.earlier > 0 {
		text += fmt.Sprintf(", %d of them in an earlier run", x.earlier)
	}
	return line("%s", text)
}
