package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"fletch/client"
	"fletch/report"
)

type importCommand struct {
	queueFlags
	File      string   `arg:"" predictor:"file" help:"An export, or the XML of 'artemis consumer --data' or 'artemis data exp'. - is the standard input."`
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
	file, err := open(c.File)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read from
	x := &importing{importCommand: c, session: s}
	if x.broker, err = s.brokerToWrite(ctx, c.queueFlags); err != nil {
		return err
	}
	if x.spool, err = newSpool(); err != nil {
		return err
	}
	defer x.spool.close()

	if err := x.check(ctx, file); err != nil {
		if x.result.Error != nil {
			return cmp.Or(s.print(x.result, nil), err)
		}
		return err
	}
	deed := fmt.Sprintf("Import %s into %q on %s", report.Plural(x.total, "message"), c.Queue, x.broker)
	if x.earlier > 0 {
		deed += fmt.Sprintf(", less the %d that an earlier run has sent", x.earlier)
	}
	switch {
	case c.DryRun:
		return s.print(x.result, line("Dry run: %s.", deed))
	case x.earlier < x.total:
		if err := c.confirm(ctx, s, deed); err != nil {
			return err
		}
	case x.total > 0:
		s.say("An earlier run has imported all of these messages, so none is sent. To add them once more, give --again and any word.")
	}
	err = x.send(ctx)
	return cmp.Or(s.print(x.result, x.summary()), err)
}

// check has the server make a dry run of every part, and keeps the parts.
func (x *importing) check(ctx context.Context, file io.Reader) error {
	x.begin(client.OutcomePreviewed)
	bar := x.session.newTally("Checking", 0)
	defer bar.close()
	parts := newCutter(x.PartBytes, []string{x.broker, x.Queue, x.Again}, func(p part) error {
		answer, err := client.Import(ctx, x.session.api, x.broker, x.Queue, string(p.Lines), p.Key, x.Reason, true)
		if err = cmp.Or(err, x.add(p, answer.Result)); err != nil {
			return err
		}
		x.total += int64(len(p.Numbers))
		if isRepeat(answer.Result) {
			x.earlier += int64(len(p.Numbers))
		}
		bar.add(int64(len(p.Numbers)))
		return x.spool.add(p)
	})
	if err := x.read(x.session, file, parts.add); err != nil {
		return err
	}
	return parts.flush()
}

func (x *importing) send(ctx context.Context) error {
	x.begin(client.OutcomeSucceeded)
	bar := x.session.newTally("Importing", x.total)
	defer bar.close()
	for p, err := range x.spool.parts() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return x.stopped(err, false)
		}
		answer, unknown, err := insist(ctx, x.session, func(ctx context.Context) (*client.ImportResponse, error) {
			return client.Import(ctx, x.session.api, x.broker, x.Queue, string(p.Lines), p.Key, x.Reason, false)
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
			notice.Message = fmt.Sprintf("First met in lines %d to %d: %s", p.Numbers[0], p.Numbers[len(p.Numbers)-1], p.renumber(notice.Message))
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
