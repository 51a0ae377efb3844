package shell

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fletch/record"
	"fletch/report"
)

// eachLine gets a message as a line of an export, which lasts until it returns, and where the file has it.
type eachLine func(number int, text []byte) error

// read passes on a file's messages, whichever of the three forms it has.
func (c importCommand) read(s *session, file io.Reader, each eachLine) (err error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 64<<10)
	start, _ := text.Peek(text.Size()) // a failure comes again
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte("<")):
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
		s.say("warning: "+format, number)
		return nil
	}
	// open is the number of a first line whose last has not come, and since counts the messages after it.
	open, since := 0, int64(0)
	for lines := record.NewReader(file, longestLine); ; {
		next, err := lines.Skim()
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
