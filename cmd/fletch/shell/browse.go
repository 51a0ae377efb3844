package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"fletch/client"
)

// bodyWidth is how much of a body a row shows.
const bodyWidth = 80

type browseCommand struct {
	queueFlags
	Selector   *string `placeholder:"SELECTOR" help:"Only the messages that match."`
	Limit      int     `default:"20" help:"So many messages to a page."`
	Page       int     `default:"1" help:"Which page."`
	FromEnd    bool    `help:"Start at the end of the queue, last message first."`
	Full       bool    `help:"Show each message's properties and all of its body, in place of a row."`
	KeepMasked bool    `help:"Keep masked what you may see unmasked, which leaves nothing in the trail."`
	serverFlags
}

func (browseCommand) Help() string {
	return `Example:

	fletch browse DLQ --selector "region = 'eu'" --limit 3 --full`
}

func (c browseCommand) Run(ctx context.Context, s *session) error {
	broker, err := s.brokerToRead(ctx, c.queueFlags)
	if err != nil {
		return err
	}
	found, err := client.Browse(ctx, s.api, broker, c.Queue, c.Selector, c.Page, c.Limit, c.FromEnd, c.KeepMasked)
	if err != nil {
		return err
	}
	if found.Queue == nil {
		return noQueue(broker, c.Queue)
	}
	page := found.Queue.Messages
	s.notify(page.Notices...)
	v := view{rows: page.Nodes}
	for _, m := range page.Nodes {
		if m.Body != nil {
			s.notify(m.Body.Notices...)
		}
	}
	switch {
	case len(page.Nodes) == 0:
		v.remarks = []string{"There are no messages to show."}
	case c.Full:
		v.table = messagesInFull(page.Nodes)
	default:
		v.table = messageRows(page.Nodes)
	}
	if page.HasNextPage {
		v.remarks = []string{fmt.Sprintf("There are more. Give --page %d, or raise --limit.", c.Page+1)}
	}
	return s.show(v)
}

func messageRows(messages []client.Message) table {
	t := table{{"ID", "SENT", "PRIORITY", "ORIGIN", "BODY"}}
	for _, m := range messages {
		body := runewidth.Truncate(strings.Join(strings.Fields(bodyText(m.Body)), " "), bodyWidth, "…")
		t = append(t, []string{m.MessageId, cell(m.Timestamp), fmt.Sprint(m.Priority), originText(m), body})
	}
	return t
}

func messagesInFull(messages []client.Message) (t table) {
	for _, m := range messages {
		t = append(t, table{
			{"id", m.MessageId}, {"user id", cell(m.UserId)}, {"sent", cell(m.Timestamp)}, {"expires", cell(m.ExpiresAt)},
			{"type", cell(m.Type)}, {"priority", fmt.Sprint(m.Priority)}, {"origin", originText(m)},
		}...)
		for _, p := range m.Properties {
			t = append(t, []string{"property", fmt.Sprintf("%s (%s) = %s%s", p.Name, p.Type, cell(p.Value), cutMark(p.Complete))})
		}
		label := "body"
		for text := range strings.SplitSeq(bodyText(m.Body), "\n") {
			t, label = append(t, []string{label, text}), ""
		}
		t = append(t, nil)
	}
	return t
}

func originText(m client.Message) string {
	if m.Origin == nil {
		return "-"
	}
	return m.Origin.Address
}

func bodyText(body *client.MessageBody) string {
	switch {
	case body == nil:
		return "-"
	case body.Text != nil:
		return *body.Text + cutMark(body.Complete)
	case body.Base64 != nil:
		return "base64:" + *body.Base64 + cutMark(body.Complete)
	case body.Complete:
		return "-"
	}
	return "(not shown)"
}

func cutMark(complete bool) string {
	if complete {
		return ""
	}
	return "…"
}
