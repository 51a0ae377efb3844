package shell

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// lineEvery is the least time between two lines of progress, where there is no terminal for a bar.
const lineEvery = 2 * time.Second

// step is how far some work has got. All but done may be zero, for not known.
type step struct {
	label       string
	done, total int64
	perSecond   *float64
	end         time.Time
}

func (s step) String() string {
	text := s.label + fmt.Sprint(s.done)
	if s.total > 0 {
		text += fmt.Sprintf(" of %d", s.total)
	}
	if s.perSecond != nil {
		text += fmt.Sprintf(", %s/s", rateText(s.perSecond))
	}
	if !s.end.IsZero() {
		text += fmt.Sprintf(", %s left", durationText(time.Until(s.end)))
	}
	return text
}

// progress shows steps on standard error: as a bar on a terminal, and otherwise as lines.
type progress struct {
	session  *session
	lastLine time.Time
	latest   atomic.Pointer[step]
	// Both are nil without a terminal.
	container *mpb.Progress
	bar       *mpb.Bar
}

// newProgress has the session's notices printed above the bar until it is closed. Without mayDraw it prints lines.
func (s *session) newProgress(mayDraw bool) *progress {
	p := &progress{session: s, lastLine: time.Now()}
	p.latest.Store(&step{})
	if _, _, drawable := screen(os.Stderr); drawable && mayDraw {
		p.container = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		p.bar = p.container.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return p.latest.Load().String() })))
		s.stderr = p.container
	}
	return p
}

func (p *progress) show(now step) {
	p.latest.Store(&now)
	switch {
	case p.bar != nil && now.total > 0:
		p.bar.SetTotal(now.total, false)
		p.bar.SetCurrent(now.done)
	case p.bar == nil && time.Since(p.lastLine) >= lineEvery:
		p.lastLine = time.Now()
		p.session.say("%s", now)
	}
}

func (p *progress) close() {
	if p.bar != nil {
		p.bar.Abort(false)
		p.container.Wait()
		p.session.stderr = os.Stderr
	}
}

// tally is the progress of work that this process does itself, and so times itself.
type tally struct {
	*progress
	began time.Time
	now   step
}

// newTally draws no bar for data in a pipe, as the command at its other end may write to the same terminal.
func (s *session) newTally(doing string, total int64, data *os.File) *tally {
	kind, err := data.Stat()
	t := &tally{s.newProgress(err == nil && kind.Mode().IsRegular()), time.Now(), step{label: doing + " ", total: total}}
	t.show(t.now)
	return t
}

func (t *tally) add(n int64) {
	t.now.done += n
	taken := max(time.Since(t.began), time.Millisecond)
	t.now.perSecond = new(float64(t.now.done) / taken.Seconds())
	if t.now.total >= t.now.done {
		t.now.end = t.began.Add(time.Duration(float64(taken) * float64(t.now.total) / float64(t.now.done)))
	}
	t.show(t.now)
}
