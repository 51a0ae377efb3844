package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/report"
)

var errBrokersOwn = report.Errorf(report.Conflict,
	"This is no application, but the broker's own link with a cluster peer or a mirror, which fletch never closes. `links` shows its state.")

// departure is consumers that are about to be closed, singly or with their connection.
type departure struct {
	consumers      []broker.Consumer
	withConnection bool
	// returns is set by check, in the order of the queues' names.
	returns []route.Return
}

// check refuses it if messages would be dropped. It reads everything anew.
func (d *departure) check(ctx context.Context, w *gate.Write, reader *broker.Reader) error {
	ctx, err := broker.AsOneCall(ctx) // a connection can take from any number of queues
	if err != nil {
		return err
	}
	byQueue := map[string]route.Return{}
	for _, c := range d.consumers {
		r := byQueue[c.Queue]
		r.Consumers++
		r.Count += c.GivesBack(d.withConnection)
		byQueue[c.Queue] = r
	}
	view := w.ViewThrough(reader)
	for _, name := range slices.Sorted(maps.Keys(byQueue)) {
		r := byQueue[name]
		if r.Queue, err = view.Queue(ctx, name); err != nil {
			return err
		}
		r.Failed = d.withConnection
		r.InFlight = sync.OnceValues(func() ([]broker.Message, error) { return reader.List(ctx, r.Queue.Queue, broker.InFlight) })
		if err := route.CheckReturn(ctx, view, r); err != nil {
			return err
		}
		d.returns = append(d.returns, r)
	}
	return nil
}

// announce says what goes back where, to the caller and in the trail.
func (d *departure) announce(w *gate.Write) {
	var total int64
	var parts []string
	for _, r := range d.returns {
		w.Touch(r.Queue.Name)
		if r.Count > 0 {
			total += r.Count
			parts = append(parts, fmt.Sprintf("%s to %s", report.Plural(r.Count, "message"), w.View().Describe(r.Queue.QueueRef)))
		}
	}
	w.Detail["returned"] = total
	if total == 0 {
		w.Notify(report.Infof("MESSAGES_RETURN", "No message goes back, since it has none in transit."))
	} else {
		w.Notify(report.Infof("MESSAGES_RETURN",
			"What it has in transit goes back, to be delivered again: %s. The client may have begun work on some.", strings.Join(parts, ", ")))
	}
	switch {
	case d.withConnection && total > 0:
		w.Notify(d.attemptSpent(total))
	case !d.withConnection && d.consumers[0].Uncommitted > 0:
		w.Notify(report.Warnf("STAYS_IN_TRANSACTION",
			"It has acknowledged %s in a transaction that is still open. Those stay with its session until that ends, as it does on connectionClose.",
			report.Plural(d.consumers[0].Uncommitted, "message")))
	}
}

func (d *departure) attemptSpent(total int64) report.Notice {
	instead := "Closing a consumer, with consumerClose, costs none."
	if !d.consumers[0].ClosesSingly() {
		instead = "consumerClose costs none, but cannot close a consumer of this protocol."
	}
	return report.Warnf("COSTS_DELIVERY_ATTEMPT",
		"Closing the connection can cost each of the %s in transit a delivery attempt, and one that was at its last is dead-lettered. %s",
		report.Plural(total, "message"), instead)
}

// noteClient has the trail say who was closed, since an id means nothing afterwards.
func noteClient(w *gate.Write, clientID, user, remoteAddress string) {
	maps.Copy(w.Detail, gate.Detail{"clientId": clientID, "user": user, "remoteAddress": remoteAddress})
}

// inTurn makes an act that keeps the management lock's turn throughout, so that of two
// closes which are each safe alone, the second sees what the first has done.
func inTurn(act func(context.Context, *broker.Turn) error) gate.Act {
	return func(ctx context.Context, writer *broker.Writer) error {
		turn, err := writer.TakeTurn(ctx)
		if err != nil {
			return err
		}
		defer turn.Release()
		return act(ctx, turn)
	}
}
