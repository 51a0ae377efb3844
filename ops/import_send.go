package ops

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/receipt"
	"fletch/report"
	"fletch/store"
)

// A batch has at most so many messages, and about so many bytes.
const importBatch, importBatchBytes = 2000, 4 << 20

// importLink is the sender of an import, which is opened again if the way to its queue changes.
type importLink struct {
	to     broker.Target
	sender *broker.Sender
}

func (l *importLink) aim(ctx context.Context, writer *broker.Writer, to broker.Target) (err error) {
	if l.sender == nil || !reflect.DeepEqual(l.to, to) {
		l.close()
		l.to = to
		l.sender, err = writer.OpenSender(ctx, to)
	}
	return err
}

func (l *importLink) close() {
	if l.sender != nil {
		l.sender.Close()
	}
}

// send is the import's act. One message goes first, so that a loss which no route foresaw costs only that.
func (x *importing) send(ctx context.Context, writer *broker.Writer) error {
	ctx, _ = broker.AsOneCall(ctx)
	p := &x.progress
	if err := x.service.claimImport(ctx, p, x.Intent); err != nil {
		return err
	}
	var link importLink
	defer link.close()
	var err error
	before := p.Sent
	for most := 1; err == nil && p.Sent < len(x.lines.messages); {
		if p.Reserved > p.Sent {
			err = x.sendBatch(ctx, writer, &link, p.Reserved)
			continue
		}
		err = x.sendBatch(ctx, writer, &link, x.batchEnd(most))
		if most = importBatch; p.Key != "" {
			most = min(most, max(1, x.window.Size/2)) // other senders use the window too
		}
	}
	x.Detail["imported"] = p.Sent + x.ahead - before
	_ = x.service.saveImport(ctx, *p, true) // without it a repeat sends the last batch again, which the broker drops
	if err == nil || p.Sent+x.ahead == before && !report.Is(err, report.NoAnswer) {
		return err
	}
	return x.stoppedBy(err)
}

func (x *importing) batchEnd(most int) int {
	end := x.progress.Sent
	for bytes := 0; end < len(x.lines.messages) && end-x.progress.Sent < most && bytes < importBatchBytes; end++ {
		bytes += x.lines.messages[end].Size()
	}
	return end
}

// sendBatch checks the rights and the route again, and sends the next messages up to end.
func (x *importing) sendBatch(ctx context.Context, writer *broker.Writer, link *importLink, end int) error {
	p := &x.progress
	start, inDoubt := p.Sent, p.Reserved > p.Sent
	w, along, err := x.checkBatch(ctx, writer, link, end)
	if report.Is(err, report.NoAnswer) { // a question's, and no message's
		return report.Errorf(report.BrokerUnreachable, "%s", report.Explain(err))
	} else if err != nil {
		return err
	}
	if !inDoubt {
		reserved := *p
		reserved.Reserved, reserved.ReservedAt, reserved.QueueAdded = end, store.At(time.Now()), w.Queue.Added
		if err := x.service.saveImport(ctx, reserved, false); err != nil {
			return err
		}
		*p = reserved
	}

	batch := make([]broker.Consignment, end-start)
	for i := range batch {
		if batch[i].Record = x.lines.messages[start+i]; p.Key != "" {
			batch[i].DuplicateID = fmt.Sprintf("%s%s-%d", broker.DuplicateIDPrefix, p.ID, start+i)
		}
	}
	var proof *receipt.Receipt
	if !inDoubt { // the broker drops any that it has had, which no counter tells from a loss
		proof = w.OpenReceipt(ctx, receipt.Ways{"": gate.Expected(along)})
	}
	err = link.sender.Send(ctx, batch)
	taken := link.sender.Progress()
	if report.Is(err, report.NoAnswer) {
		return err
	}
	balance := proof.Close(ctx, map[string]int64{"": int64(taken.Accepted)})
	x.Notify(balance.Notices...)
	p.Sent, x.ahead = start+taken.Leading, taken.Accepted-taken.Leading
	if x.ahead == 0 && !inDoubt {
		p.Reserved = p.Sent
	}
	if balance.Unaccounted > 0 {
		p.Unaccounted += int(balance.Unaccounted)
		x.Detail["unaccounted"] = balance.Unaccounted
		return report.Errorf(report.MessagesUnaccounted, "%s That was in %s.", balance.Err(), x.lines.span(start, end))
	}
	return err
}

func (x *importing) checkBatch(ctx context.Context, writer *broker.Writer, link *importLink, end int) (*gate.Write, route.Route, error) {
	w, _, err := x.service.gate.Continue(x.Caller, x.Intent, gate.Request{Action: messagesImport, Target: gate.At(x.Place)})
	if err != nil {
		return nil, route.Route{}, err
	}
	queue, err := w.View().Queue(ctx, x.Queue.Name)
	if err != nil {
		return nil, route.Route{}, err
	}
	if queue.QueueRef != x.Queue.QueueRef {
		return nil, route.Route{}, report.Errorf(report.Conflict, "The queue %q has been made again on another address meanwhile.", queue.Name)
	}
	w.Queue = queue.Queue
	if err := x.lines.checkOrigins(ctx, w, x.progress.Sent, end); err != nil {
		return nil, route.Route{}, err
	}
	to, along, err := x.lines.checkRoute(ctx, w, queue, x.progress.Sent, end)
	if err != nil {
		return nil, along, err
	}
	x.Notify(w.Notices...)
	return w, along, link.aim(ctx, writer, to)
}

// stoppedBy adds to the failure of an import that has sent something how far it has got, and how to go on.
func (x *importing) stoppedBy(cause error) error {
	p, total := x.progress, len(x.lines.messages)
	coded := report.Coded(cause)
	if coded == nil || p.Sent == total {
		return cause
	}
	rest := "The import stopped before " + x.lines.span(p.Sent, p.Sent+1)
	if p.Reserved > p.Sent {
		rest += ", but some of " + x.lines.span(p.Sent, p.Reserved) + " may be in the queue"
	}
	remedy := "Send the same request again to go on: nothing is added twice."
	if p.Key == "" {
		remedy = "Import only what is missing, this time with an `idempotencyKey`."
	}
	return fmt.Errorf("%w: %w", broker.ErrFailed, report.Errorf(coded.Code, "%s. %s %s", rest, coded.Message, remedy))
}
