package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"

	"fletch/broker"
	"fletch/memory"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/record"
	"fletch/report"
)

// importLines is the messages among an import's lines, all of them fit to be sent.
type importLines struct {
	messages []record.Message
	// numbers has each one's line.
	numbers []int
	// digest is the same for the same messages, whatever stands between and around them.
	digest  []byte
	notices []report.Notice
}

// readImportLines refuses the first line that is bad by its number. The context's account pays for the messages.
func readImportLines(ctx context.Context, text string) (importLines, error) {
	var lines importLines
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	reader := record.NewReader(strings.NewReader(text), len(text))
	reader.Afford = affordLines(ctx, scratch)
	digest := sha256.New()
	var frame exportFrame
	for blank := true; ; blank = false {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) && blank {
			return lines, report.Invalid("lines", "`lines` is empty. Give the lines of an export, one message on each.")
		} else if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && line.Message != nil {
			if cause := broker.CheckSendable(*line.Message); cause != nil {
				err = &record.LineError{Number: line.Number, Cause: cause}
			}
		}
		if bad, isBad := errors.AsType[*record.LineError](err); isBad {
			return lines, report.Invalid("lines", "%s Nothing was imported.", bad)
		} else if err != nil {
			return lines, err
		}
		if frame.see(line); line.Message != nil {
			if o := line.Message.Origin; o != nil && broker.IsBin(o.Address) { // it had none before it was parked and restored
				line.Message.Origin = nil
			}
			lines.messages, lines.numbers = append(lines.messages, *line.Message), append(lines.numbers, line.Number)
			digest.Write(line.Text)
		}
	}
	lines.digest, lines.notices = digest.Sum(nil), frame.notices()
	return lines, nil
}

// affordLines pays for what each line leaves, and in scratch for what the worst takes while it is read.
func affordLines(ctx context.Context, scratch *memory.Account) func(bytes, values int) error {
	const messageBytes, keptValueBytes, readValueBytes, readCopies = 600, 48, 200, 5
	worst := 0
	return func(bytes, values int) error {
		if more := readCopies*bytes + readValueBytes*values - worst; more > 0 {
			worst += more
			if err := scratch.Take(ctx, more); err != nil {
				return err
			}
		}
		return memory.Take(ctx, messageBytes+bytes+keptValueBytes*values)
	}
}

// checkOrigins checks the caller's right to those of the messages from one index up to another.
func (l importLines) checkOrigins(ctx context.Context, w *gate.Write, from, to int) error {
	checked := map[[2]string]bool{}
	for i := from; i < to; i++ {
		o := l.messages[i].Origin
		if o == nil || checked[[2]string{o.Address, o.Queue}] {
			continue
		}
		checked[[2]string{o.Address, o.Queue}] = true
		err := w.CheckOrigin(ctx, o.Address, o.Queue)
		if report.Is(err, report.Forbidden) {
			return report.Errorf(report.Forbidden, "Line %d has an origin, to which a retry would send it. %s Or take `origin` out of the line.", l.numbers[i], err).On("lines")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// originAddresses lists each once.
func (l importLines) originAddresses() []string {
	addresses := map[string]bool{}
	for _, m := range l.messages {
		if m.Origin != nil {
			addresses[m.Origin.Address] = true
		}
	}
	return slices.Collect(maps.Keys(addresses))
}

// checkRoute follows the messages from one index up to another to a queue. A refusal names the line with which the loss begins.
func (l importLines) checkRoute(ctx context.Context, w *gate.Write, q broker.QueueConfig, from, to int) (broker.Target, route.Route, error) {
	target, along, err := w.CheckRecords(ctx, q, l.messages[from:to])
	if len(along.Losses) == 0 || from == to {
		return target, along, err
	}
	harmless := sort.Search(to-from-1, func(i int) bool {
		_, _, err := w.CheckRecords(ctx, q, l.messages[from:from+i+1])
		return err != nil
	})
	return target, along, report.Errorf(report.WouldLoseMessages, "Line %d is the first that cannot be imported. %s", l.numbers[from+harmless], report.Explain(err))
}

// span names the lines of the messages from one index up to another.
func (l importLines) span(from, to int) string {
	if to-from == 1 {
		return fmt.Sprintf("line %d", l.numbers[from])
	}
	return fmt.Sprintf("lines %d to %d", l.numbers[from], l.numbers[to-1])
}

// exportFrame follows first and last lines, for what they tell of missing messages.
type exportFrame struct {
	// open is the number of a first line whose last has not come, and since counts the messages after it.
	open  int
	since int64
	// fault is the first thing that is amiss.
	fault string
}

func (f *exportFrame) see(line record.Line) {
	switch t := line.Trailer; {
	case line.Header != nil:
		f.close()
		f.open, f.since = line.Number, 0
	case t == nil:
		f.since++
	case !t.Complete:
		f.open, f.fault = 0, cmp.Or(f.fault, fmt.Sprintf("Line %d says that its export was not complete, and why.", line.Number))
	case f.open != 0 && f.since != t.Count:
		f.open, f.fault = 0, cmp.Or(f.fault, fmt.Sprintf("Line %d counts %s, and %d come before it.", line.Number, report.Plural(t.Count, "message"), f.since))
	default:
		f.open = 0
	}
}

func (f *exportFrame) close() {
	if f.open != 0 {
		f.fault = cmp.Or(f.fault, fmt.Sprintf("The export that starts at line %d has no last line here. If this is all of the file, it has been cut.", f.open))
	}
}

func (f *exportFrame) notices() []report.Notice {
	if f.close(); f.fault == "" {
		return nil
	}
	return []report.Notice{report.Warnf("PART_OF_EXPORT", "%s Only the messages that are here are imported.", f.fault)}
}
