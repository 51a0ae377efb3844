package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"fletch/audit"
	"fletch/graph"
	"fletch/report"
	"fletch/store"
)

type auditCommand struct {
	Verify auditVerifyCommand `cmd:"" help:"Check that no entry was changed, removed or inserted, and print the head hash."`
	Export auditExportCommand `cmd:"" help:"Print entries, oldest first. The filters' names are patterns."`
}

type auditVerifyCommand struct {
	configFlag
	Head *string `placeholder:"HASH" help:"A head hash from an earlier run, which the trail must still hold."`
}

func (c auditVerifyCommand) Run(ctx context.Context) error {
	var known string
	if c.Head != nil {
		// An empty one is refused too: a script that has lost it must not pass.
		if known = strings.ToLower(strings.TrimSpace(*c.Head)); !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(known) {
			return errors.New("--head takes the 64 hexadecimal digits that an earlier run printed")
		}
	}
	return c.withTrail(ctx, func(trail *audit.Trail) error {
		switch v, err := trail.Verify(ctx, known); {
		case err != nil:
			return err
		case v.Fault != "":
			return fmt.Errorf("the trail has been tampered with. %s", v.Fault)
		case v.Entries == 0:
			fmt.Println("The trail is empty.")
		default:
			fmt.Printf("The trail is whole up to entry %d. Keep its head hash elsewhere, and give it as --head next time:\n%s\n", v.Entries, v.Head)
		}
		return nil
	})
}

type auditExportCommand struct {
	configFlag
	Format      string `enum:"jsonl,csv" default:"jsonl" help:"jsonl (JSON Lines) or csv."`
	From        string `placeholder:"TIME" help:"Only at or after this: RFC 3339, epoch milliseconds, or a date in UTC."`
	To          string `placeholder:"TIME" help:"Only at or before this. A date takes in all of its day."`
	Actor       string `help:"Only by this subject."`
	Action      string `help:"Only this mutation, or messagesReadUnmasked."`
	Environment string `help:"Only in this environment."`
	Broker      string `help:"Only on this broker."`
	Queue       string `help:"Only on this queue, by its name or its address."`
	Rule        string `help:"Only where this masking rule was involved."`
	Outcome     string `help:"Only with this outcome."`
}

func (c auditExportCommand) Run(ctx context.Context) error {
	filter := audit.Filter{
		Actor: c.Actor, Action: c.Action, Environment: c.Environment, Broker: c.Broker, Queue: c.Queue, Rule: c.Rule, Outcome: report.Outcome(strings.ToUpper(c.Outcome)),
	}
	if !slices.Contains([]report.Outcome{"", report.Started, report.Succeeded, report.Refused, report.Failed, report.Unknown}, filter.Outcome) {
		return errors.New("--outcome takes STARTED, SUCCEEDED, REFUSED, FAILED or UNKNOWN")
	}
	var badFrom, badTo error
	filter.From, badFrom = moment("--from", c.From, 0)
	filter.To, badTo = moment("--to", c.To, 24*time.Hour-time.Millisecond)
	if err := errors.Join(badFrom, badTo); err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	format := audit.JSONLines
	if c.Format == "csv" {
		format = audit.CSV
	}
	return c.withTrail(ctx, func(trail *audit.Trail) error {
		return cmp.Or(trail.Export(ctx, filter, format(out)), out.Flush())
	})
}

// withTrail only reads, so it works on a standby or a full disk. It makes no
// database, whose empty trail would pass for a whole one.
func (f configFlag) withTrail(ctx context.Context, do func(*audit.Trail) error) error {
	cfg, err := f.databaseOnly()
	if err != nil {
		return err
	}
	db, err := store.OpenToRead(ctx, cfg.Database)
	if err != nil {
		return err
	}
	return errors.Join(do(audit.New(db, nil, nil)), db.Close())
}

// moment reads a flag's time. A date stands for so long after its midnight.
func moment(flag, text string, intoDay time.Duration) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	} else if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(intoDay), nil
	}
	t, err := graph.UnmarshalDateTime(text)
	if err != nil {
		return t, fmt.Errorf("%s: %w", flag, err)
	}
	return t, nil
}
