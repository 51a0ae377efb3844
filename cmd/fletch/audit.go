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
	"fletch/config"
	"fletch/graph"
	"fletch/report"
	"fletch/store"
)

type auditCommand struct {
	Verify auditVerifyCommand `cmd:"" help:"Check that no entry was changed, removed or inserted, and print the head hash."`
	Export auditExportCommand `cmd:"" help:"Print entries, oldest first. The filters' names are patterns."`
	Prune  auditPruneCommand  `cmd:"" help:"Move old entries into a file, and record that in the trail."`
}

type auditVerifyCommand struct {
	configFlag
	Head    *string  `placeholder:"HASH" help:"A head hash from an earlier run, which the trail must still hold."`
	Archive []string `placeholder:"FILE" sep:"none" help:"Also check this file of a prune against the trail. May be repeated."`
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
		v, err := trail.Verify(ctx, known, c.Archive...)
		if err != nil {
			return err
		}
		if v.Fault != "" {
			return fmt.Errorf("the trail has been tampered with. %s", v.Fault)
		}
		c.print(v)
		return nil
	})
}

// print ends with the head hash, where scripts look for it.
func (c auditVerifyCommand) print(v audit.Verdict) {
	if v.Entries == 0 {
		fmt.Println("The trail is empty.")
		return
	}
	if v.Pruned.LastID > 0 {
		fmt.Printf("The entries up to %d were pruned, as the trail records.\n", v.Pruned.LastID)
	}
	if v.Unremoved > 0 {
		fmt.Printf("That prune has yet to remove %d of them. If it is not running, run it again.\n", v.Unremoved)
	}
	for i, a := range v.Archives {
		fmt.Printf("%s holds the entries %d to %d, whole.\n", c.Archive[i], a.FirstID, a.LastID)
	}
	fmt.Printf("The trail is whole up to entry %d. Keep its head hash elsewhere, and give it as --head next time:\n%s\n", v.Entries, v.Head)
}

type auditPruneCommand struct {
	configFlag
	Before  string `required:"" placeholder:"DATE" help:"Prune what is older than this: a date in UTC, RFC 3339, or epoch milliseconds."`
	Archive string `required:"" placeholder:"FILE" help:"The new file for those entries, as JSON Lines."`
}

func (c auditPruneCommand) Run(ctx context.Context) error {
	before, err := moment("--before", c.Before, 0)
	if err != nil {
		return err
	}
	if before.IsZero() || c.Archive == "" {
		return errors.New("--before takes a date such as 2026-01-31, and --archive the name of a new file")
	}
	// Opening it to write would make a database where there is none.
	if err := c.withTrail(ctx, func(*audit.Trail) error { return nil }); err != nil {
		return err
	}
	return c.withTrailFrom(ctx, store.Open, func(trail *audit.Trail) error {
		done, err := trail.Prune(ctx, audit.Pruning{Actor: localCaller().Subject, Before: before, Archive: c.Archive})
		if err == nil {
			c.print(done, before)
		}
		return err
	})
}

func (c auditPruneCommand) print(done audit.Pruned, before time.Time) {
	if done.Finished {
		fmt.Println("An earlier prune had been cut short, and has now been finished.")
	}
	if done.OpenIntent != 0 {
		fmt.Printf("Entry %d and all after it are kept: it is the intent of a write or a bulk action that has not ended.\n", done.OpenIntent)
	}
	if done.LastID == 0 {
		fmt.Printf("There is nothing to prune before %s, and no file was written.\n", before.UTC().Format(time.RFC3339))
		return
	}
	fmt.Printf("Moved the entries %d to %d into %s. Keep it: it is their only copy.\n", done.FirstID, done.LastID, c.Archive)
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
	return f.withTrailFrom(ctx, store.OpenToRead, do)
}

func (f configFlag) withTrailFrom(ctx context.Context, open func(context.Context, config.Database) (*store.DB, error), do func(*audit.Trail) error) error {
	cfg, err := f.databaseOnly()
	if err != nil {
		return err
	}
	db, err := open(ctx, cfg.Database)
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
