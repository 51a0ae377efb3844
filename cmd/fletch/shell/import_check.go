package shell

import (
	"cmp"
	"context"
	"os"
	"slices"

	"fletch/client"
)

// checksAtOnce lets the server's processors share the dry runs, while this one reads on.
const checksAtOnce = 3

// dryRun is that of one part. Its answer is there once ended is closed.
type dryRun struct {
	part
	answer *client.ImportResponse
	err    error
	ended  chan struct{}
}

// check has the server make a dry run of every part, and keeps the parts. Its error is the first in the file.
func (x *importing) check(ctx context.Context, file *os.File) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x.begin(client.OutcomePreviewed)
	bar := x.session.newTally("Checking", 0, file)
	defer bar.close()

	var out []*dryRun
	settle := func(leave int) error {
		for len(out) > leave {
			if err := x.settle(ctx, out[0]); err != nil {
				out = nil
				return err
			}
			bar.add(int64(len(out[0].Numbers)))
			out = slices.Delete(out, 0, 1)
		}
		return nil
	}
	parts := newCutter(x.PartBytes, []string{x.broker, x.Queue, x.Again}, func(p part) error {
		run := &dryRun{part: p, ended: make(chan struct{})}
		out = append(out, run)
		go func() {
			defer close(run.ended)
			run.answer, run.err = x.request(ctx, p, true)
		}()
		return settle(checksAtOnce - 1)
	})
	err := x.read(ctx, x.session, file, parts.add)
	if err == nil {
		err = parts.flush()
	}
	return cmp.Or(settle(0), err)
}

// settle waits for a dry run, and takes in its answer.
func (x *importing) settle(ctx context.Context, run *dryRun) error {
	<-run.ended
	for away := (outage{}); away.wait(ctx, x.session, run.err, patience); {
		if run.answer, run.err = x.request(ctx, run.part, true); run.err == nil {
			away.end(x.session)
		}
	}
	if run.err != nil {
		return run.err
	}
	if err := x.add(run.part, run.answer.Result); err != nil {
		return err
	}
	x.total += int64(len(run.Numbers))
	if isRepeat(run.answer.Result) {
		x.earlier += int64(len(run.Numbers))
	}
	return x.spool.add(run.part)
}
