package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"fletch/client"
	"fletch/record"
	"fletch/report"
)

// longestLine bounds one message of a file, well above what a server takes by default.
const longestLine = 256 << 20

type exportCommand struct {
	Queue      string  `arg:"" optional:"" predictor:"queue" help:"The queue's exact name."`
	Broker     string  `placeholder:"NAME" predictor:"broker" help:"Its broker. It may be left out when just one has the queue."`
	Bin        string  `placeholder:"ID" help:"A bin, in place of a queue."`
	Selector   *string `placeholder:"SELECTOR" help:"Only the messages that match."`
	Origin     *string `placeholder:"ADDRESS" help:"Only those that came from this address."`
	Limit      *int64  `placeholder:"N" help:"Only the first so many."`
	KeepMasked bool    `help:"Keep masked what you may see unmasked. Such lines cannot be imported."`
	Output     string  `short:"o" default:"-" placeholder:"FILE" predictor:"file" help:"The file to write, which appears only once it is whole (default: the standard output)."`
	Overwrite  bool    `help:"Replace that file if it is there."`
	serverFlags
}

func (exportCommand) Help() string {
	return `Example:

	fletch export DLQ --origin orders --output orders.jsonl`
}

// Validate is called by kong.
func (c exportCommand) Validate() error {
	if (c.Queue == "") == (c.Bin == "") {
		return errors.New("name a queue, or give --bin")
	}
	return nil
}

func (c exportCommand) Run(ctx context.Context, s *session) error {
	out, err := newExportFile(c.Output, c.Overwrite)
	if err != nil {
		return err
	}
	defer out.discard()
	parameters, expected, err := c.request(ctx, s)
	if err != nil {
		return err
	}
	body, err := s.api.Export(ctx, parameters)
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // only read from

	end, err := s.copyExport(out.file, body, expected)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	for _, reason := range end.Reasons {
		s.notify(client.Notice{Level: client.NoticeLevelWarning, Message: reason.Message})
	}
	name, err := out.keep(end.Complete)
	if err != nil {
		return err
	}
	exported := report.Plural(end.Count, "message")
	if out.file == os.Stdout {
		s.say("Exported %s.", exported)
	} else if err := s.print(end, line("Exported %s to %s", exported, name)); err != nil {
		return err
	}
	if !end.Complete {
		return exitf(unfinished, "The export is not complete, and its last line says so.")
	}
	return nil
}

// request also returns about how many messages will come, or 0 if that would take a count.
func (c exportCommand) request(ctx context.Context, s *session) (parameters url.Values, expected int64, _ error) {
	if c.Bin != "" {
		bin, err := s.findBin(ctx, c.Bin)
		if err != nil {
			return nil, 0, err
		}
		parameters, expected = url.Values{"bin": {bin.Id}}, bin.Count.Value
	} else {
		broker, err := s.brokerToRead(ctx, queueFlags{c.Queue, c.Broker})
		if err != nil {
			return nil, 0, err
		}
		parameters = url.Values{"broker": {broker}, "queue": {c.Queue}}
		if found, _ := client.FindQueue(ctx, s.api, broker, c.Queue); found.Queue != nil { // the export says what is wrong
			expected = found.Queue.Stats.Depth - found.Queue.Stats.Scheduled - found.Queue.Stats.InFlight
		}
	}
	for name, value := range map[string]*string{"selector": c.Selector, "originalAddress": c.Origin} {
		if value != nil {
			parameters.Set(name, *value)
			expected = 0
		}
	}
	if c.Limit != nil {
		parameters.Set("limit", fmt.Sprint(*c.Limit))
		expected = min(cmp.Or(expected, *c.Limit), *c.Limit)
	}
	if c.KeepMasked {
		parameters.Set("keepMasked", "true")
	}
	return parameters, expected, nil
}

// copyExport returns the last line, or an error if there is none.
func (s *session) copyExport(to *os.File, from io.Reader, expected int64) (*record.Trailer, error) {
	var bar *tally
	if _, _, onScreen := screen(to); !onScreen {
		bar = s.newTally("Exporting", expected, to)
		defer bar.close()
	}
	out, lines := bufio.NewWriterSize(to, 64<<10), record.NewReader(from, longestLine)
	for count, masked := int64(0), 0; ; {
		next, err := lines.Skim()
		if err != nil {
			return nil, cmp.Or(out.Flush(), exitf(failed, "The export was cut off after %s: the connection to the server was lost. Run it again.", report.Plural(count, "message")))
		}
		_, _ = out.Write(plainJSON(next.Text)) // the next write fails too
		if err := out.WriteByte('\n'); err != nil {
			return nil, err
		}
		switch {
		case next.Trailer != nil:
			if masked > 0 {
				s.say("warning: The lines of %s are masked, and cannot be imported.", report.Plural(masked, "message"))
			}
			return next.Trailer, out.Flush()
		case next.Header == nil:
			if count++; bytes.HasPrefix(next.Text, []byte(`{"masked":true`)) {
				masked++
			}
			if bar != nil {
				bar.add(1)
			}
		}
	}
}
