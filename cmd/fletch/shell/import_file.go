package shell

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fletch/record"
	"fletch/report"
)

// eachLine gets a message as a line of an export, which lasts until it returns, and where the file has it.
type eachLine func(number int, text []byte) error

// xmlStart also finds the XML behind lines of a log, so that its reader can name those.
var xmlStart = regexp.MustCompile(`^\s*<|(?m:^<(?:\?xml |messages>|activemq-journal>))`)

// read passes on a file's messages, whichever of the three forms it has.
func (c importCommand) read(ctx context.Context, s *session, file io.Reader, each eachLine) error {
	text, err := asText(ctx, file)
	if err != nil {
		return err
	}
	start, err := text.Peek(text.Size()) // a failure comes again
	switch {
	case errors.Is(err, io.EOF) && len(bytes.TrimSpace(start)) == 0:
		return exitf(refused, "INVALID_INPUT: The file is empty, so what was to write it may have failed. Nothing was imported.")
	case slices.Contains(start[:min(2, len(start))], 0):
		return exitf(refused, "INVALID_INPUT: The file looks like UTF-16 with no byte-order mark. Save it as UTF-8. Nothing was imported.")
	case xmlStart.Match(start):
		err = c.readXML(text, each)
	case len(c.FromQueue) > 0:
		return exitf(wrongUsage, "--from-queue is for what `artemis data exp` writes, and this is not that.")
	default:
		err = c.readExport(s, text, each)
	}
	if _, bad := errors.AsType[*record.LineError](err); bad {
		return exitf(refused, "INVALID_INPUT: %v Nothing was imported.", err)
	}
	return err
}

// readExport leaves the messages to the server's check, and itself sees to it that the file is whole.
func (c importCommand) readExport(s *session, file io.Reader, each eachLine) error {
	notWhole := func(format string, number int) error {
		if !c.Partial {
			return exitf(refused, format+" Nothing was imported. Export it again, or give --partial to import what is there.", number)
		}
		s.say("warning: "+format+" If you import a whole export afterwards, messages that are in both can arrive twice.", number)
		return nil
	}
	// open is the number of a first line whose last has not come, and since counts the messages after it.
	open, since := 0, int64(0)
	read := &lineCounter{from: file}
	for lines := record.NewReader(read, longestLine); ; {
		next, err := lines.Skim()
		if open != 0 && read.breaksOff(next, err) {
			if _, err = lines.Skim(); errors.Is(err, io.EOF) && c.Partial {
				s.say("warning: Line %d breaks off, and is left out.", read.ends+1)
			}
			next = record.Line{}
		}
		ended := errors.Is(err, io.EOF)
		if open != 0 && (ended || next.Header != nil) {
			if err := notWhole("The export that starts at line %d has no last line, so it has been cut.", open); err != nil {
				return err
			}
		}
		switch end := next.Trailer; {
		case ended:
			return nil
		case err != nil:
		case next.Header != nil:
			open, since = next.Number, 0
		case end == nil:
			since++
			err = each(next.Number, next.Text)
		case !end.Complete:
			open, err = 0, notWhole("Line %d says that its export was not complete, and why.", next.Number)
		default:
			if open != 0 && since != end.Count {
				s.say("warning: Line %d counts %s, and %d come before it.", next.Number, report.Plural(end.Count, "message"), since)
			}
			open = 0
		}
		if err != nil {
			return err
		}
	}
}

// lineCounter counts the ends of lines that have been read.
type lineCounter struct {
	from io.Reader
	ends int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.ends += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// breaksOff reports whether a line, or the one that an error is about, is the last and not all there.
func (c *lineCounter) breaksOff(line record.Line, err error) bool {
	if bad, ok := errors.AsType[*record.LineError](err); ok {
		return bad.Number > c.ends
	}
	return line.Number > c.ends && !json.Valid(line.Text)
}

// readXML takes a journal's messages only where it is clear which of its queues are meant.
func (c importCommand) readXML(file io.Reader, each eachLine) error {
	var text bytes.Buffer
	writer, queues := record.NewWriter(&text), map[string]bool{}
	for messages := record.NewXMLReader(file, longestLine); ; {
		next, err := messages.Next()
		if errors.Is(err, io.EOF) {
			return c.checkQueues(slices.Sorted(maps.Keys(queues)))
		} else if err != nil {
			return err
		}
		wanted := false
		for _, name := range next.Queues {
			queues[name] = true
			wanted = wanted || slices.Contains(c.FromQueue, name)
		}
		if !wanted && (len(c.FromQueue) > 0 || len(queues) > 1) {
			continue
		}
		m, err := next.Record()
		if text.Reset(); err == nil {
			err = writer.WriteMessage(m)
		}
		if err == nil {
			err = each(next.Line, bytes.TrimSpace(text.Bytes()))
		}
		if err != nil {
			return err
		}
	}
}

func (c importCommand) checkQueues(found []string) error {
	names := strings.Join(found, ", ")
	if len(c.FromQueue) == 0 && len(found) > 1 {
		return exitf(wrongUsage, "The file has the messages of several queues: %s. Say which with --from-queue.", names)
	}
	for _, name := range c.FromQueue {
		if !slices.Contains(found, name) {
			return exitf(wrongUsage, "The file has no message of a queue %q. The queues that it names are [%s].", name, names)
		}
	}
	return nil
}
