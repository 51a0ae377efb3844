package ops

import (
	"cmp"
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// DivertInput describes a divert to create.
type DivertInput struct {
	Name, SourceAddress, ForwardingAddress string
	Effect                                 DivertEffect
	Filter                                 string
	RoutingType                            broker.DivertRoutingType
	RoutingName                            string
}

// DivertChange is what to change in a divert. What is nil is kept, and a blank Filter clears it.
type DivertChange struct {
	ForwardingAddress, Filter *string
	RoutingType               *broker.DivertRoutingType
}

// DivertResult is how the making or changing of a divert ended.
type DivertResult struct {
	gate.Result
	// Divert is as the broker has it afterwards, or for a dry run as it would.
	Divert *Divert
}

// writeDivert takes a divert that is to be made or changed through the gate.
func (s *Service) writeDivert(ctx context.Context, c policy.Caller, r gate.Request,
	describe func(context.Context, *gate.Write, []broker.Divert) (broker.Divert, error),
	send func(context.Context, *gate.Write, *broker.Writer, broker.Divert) error,
) (result DivertResult) {
	var wanted *Divert
	r.Prepare = func(ctx context.Context, w *gate.Write) (gate.Act, error) {
		all, err := w.Reader.Diverts(ctx)
		if err != nil {
			return nil, err
		}
		d, err := describe(ctx, w, all)
		if err != nil {
			return nil, err
		}
		wanted = &Divert{d, w.Broker}
		return func(ctx context.Context, writer *broker.Writer) error { return send(ctx, w, writer, d) }, checkDivert(ctx, w, d)
	}
	result.Result = s.gate.Write(ctx, c, r)
	if result.Error == nil {
		result.Divert = wanted
	}
	return result
}

// CreateDivert makes a divert.
func (s *Service) CreateDivert(ctx context.Context, c policy.Caller, brokerName string, in DivertInput, o gate.Options) DivertResult {
	d := broker.Divert{
		Name: in.Name, RoutingName: in.RoutingName, SourceAddress: in.SourceAddress, ForwardingAddress: in.ForwardingAddress,
		Exclusive: in.Effect == Moves, RoutingType: in.RoutingType,
	}
	if gate.IsBlank(d.RoutingName) {
		d.RoutingName = d.Name // the broker would make one up
	}
	return s.writeDivert(ctx, c, gate.Request{
		Action: divertCreate, Options: o, Target: gate.OnBroker(brokerName), Detail: divertDetail(d, s.gate.Blank(brokerName, in.Filter)),
		Input: func(w *gate.Write) (err error) {
			if err := cmp.Or(checkNewName("name", d.Name), checkNewName("routingName", d.RoutingName), checkNewName("sourceAddress", d.SourceAddress), checkForwarding(d)); err != nil {
				return err
			}
			d.Filter, err = divertFilter(w, in.Filter)
			return err
		},
	}, func(ctx context.Context, w *gate.Write, all []broker.Divert) (broker.Divert, error) {
		if d.Exclusive {
			w.Notify(starves(d))
		}
		if slices.ContainsFunc(all, func(other broker.Divert) bool {
			return other.SourceAddress == d.SourceAddress && other.RoutingName == d.RoutingName
		}) {
			w.Notify(report.Warnf("SHARES_TRAFFIC", "Another divert on %q has the routing name %q. Unless they move messages, the two take turns, and each gets only part.", d.SourceAddress, d.RoutingName))
		}
		if err := checkNameIsFree(ctx, w, d.Name); err != nil {
			return d, err
		}
		return d, checkRoutingName(ctx, w, d)
	}, func(ctx context.Context, _ *gate.Write, writer *broker.Writer, d broker.Divert) error {
		return writer.CreateDivert(ctx, d)
	})
}

// UpdateDivert changes a divert, and keeps all that is not given.
func (s *Service) UpdateDivert(ctx context.Context, c policy.Caller, brokerName, name string, change DivertChange, o gate.Options) DivertResult {
	changes := gate.Detail{"name": name}
	gate.AddGiven(changes, "forwardingAddress", change.ForwardingAddress)
	if change.Filter != nil {
		changes["filter"] = s.gate.Blank(brokerName, *change.Filter)
	}
	gate.AddGiven(changes, "routingType", change.RoutingType)
	var filter string
	var before broker.Divert
	return s.writeDivert(ctx, c, gate.Request{
		Action: divertUpdate, Options: o, Target: gate.OnBroker(brokerName), Detail: changes,
		Input: func(w *gate.Write) (err error) {
			if change == (DivertChange{}) {
				return report.Invalid("input", "There is nothing to change. Give a forwarding address, a filter or a routing type.")
			}
			if change.ForwardingAddress != nil {
				err = checkForwarding(broker.Divert{ForwardingAddress: *change.ForwardingAddress})
			}
			if err == nil && change.Filter != nil {
				filter, err = divertFilter(w, *change.Filter)
			}
			return err
		},
	}, func(_ context.Context, w *gate.Write, all []broker.Divert) (broker.Divert, error) {
		d, err := ownDivert(w, all, name)
		if err != nil {
			return d, err
		}
		before = d
		w.Detail["before"] = divertDetail(d, s.gate.Blank(brokerName, d.Filter))
		d.ForwardingAddress = *cmp.Or(change.ForwardingAddress, &d.ForwardingAddress)
		d.RoutingType = *cmp.Or(change.RoutingType, &d.RoutingType)
		if change.Filter != nil && filter != d.Filter {
			d.Filter = filter
			if d.Exclusive {
				w.Notify(starves(d))
			}
		}
		w.Notify(maybeFromFile)
		return d, nil
	}, func(ctx context.Context, w *gate.Write, writer *broker.Writer, d broker.Divert) error {
		// An update sends the whole divert, and so would undo one that came between.
		w.Broker.ChangingDivert.Lock()
		defer w.Broker.ChangingDivert.Unlock()
		all, err := w.Reader.Diverts(ctx)
		if err != nil {
			return broker.NotSent(err)
		}
		if !slices.ContainsFunc(all, before.Equals) {
			return report.Errorf(report.Conflict, "Someone has just changed or deleted the divert %q. Nothing was changed: look at it, and try again.", name)
		}
		return writer.UpdateDivert(ctx, d)
	})
}

// DeleteDivert removes a divert.
func (s *Service) DeleteDivert(ctx context.Context, c policy.Caller, brokerName, name string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: divertDelete, Options: o, Target: gate.OnBroker(brokerName), Detail: gate.Detail{"name": name},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			all, err := w.Reader.Diverts(ctx)
			if err != nil {
				return nil, err
			}
			d, err := ownDivert(w, all, name)
			if err != nil {
				return nil, err
			}
			w.Detail = divertDetail(d, s.gate.Blank(brokerName, d.Filter))
			if d.Exclusive {
				w.Notify(report.Warnf("TRAFFIC_RETURNS",
					"The queues of %q get this traffic back, perhaps after a long quiet, and %q no longer gets it. Check that their consumers are ready for it.", d.SourceAddress, d.ForwardingAddress))
			} else {
				w.Notify(report.Infof("COPY_ENDS", "The queues of %q are unaffected. The duplicate that goes to %q ends.", d.SourceAddress, d.ForwardingAddress))
			}
			if version := w.Broker.Poller.Health().Version; version.Before(broker.SinceLastingDivertDelete) {
				w.Notify(report.Warnf("DIVERT_MAY_RETURN", "Artemis %s brings a deleted divert back when it restarts. Delete it again then, or upgrade to %s.", version, broker.SinceLastingDivertDelete))
			} else {
				w.Notify(maybeFromFile)
			}
			return func(ctx context.Context, writer *broker.Writer) error { return writer.DeleteDivert(ctx, name) }, nil
		},
	})
}

var maybeFromFile = report.Infof("DIVERT_MAY_RETURN", "If broker.xml defines this divert, which the broker does not tell, a restart puts it back as the file has it.")

func starves(d broker.Divert) report.Notice {
	what := "any message"
	if d.Filter != "" {
		what = "the messages that match"
	}
	return report.Warnf("SOURCE_GOES_WITHOUT", "The queues of %q will go without %s: those reach %q only, with no sign on the queues that they miss.", d.SourceAddress, what, d.ForwardingAddress)
}

func divertDetail(d broker.Divert, filter string) gate.Detail {
	return gate.Detail{
		"name": d.Name, "routingName": d.RoutingName, "sourceAddress": d.SourceAddress, "forwardingAddress": d.ForwardingAddress,
		"effect": string((&Divert{Divert: d}).Effect()), "filter": filter, "routingType": string(d.RoutingType),
	}
}

// divertFilter returns a filter as the broker should store it.
func divertFilter(w *gate.Write, text string) (string, error) {
	filter, err := w.ParseSelector(text, "filter")
	w.Notify(filter.Notices()...)
	return filter.Filter(), err
}

// ownDivert finds a divert that fletch may change.
func ownDivert(w *gate.Write, all []broker.Divert, name string) (broker.Divert, error) {
	switch at := slices.IndexFunc(all, func(d broker.Divert) bool { return d.Name == name }); {
	case at < 0:
		return broker.Divert{}, broker.NoDivert(w.Broker.Name, name).On("name")
	case all[at].Internal:
		return all[at], report.Errorf(report.Conflict, "The broker made the divert %q for a retroactive address. Change retroactive-message-count in that address's settings instead.", name)
	default:
		return all[at], all[at].Denied
	}
}
