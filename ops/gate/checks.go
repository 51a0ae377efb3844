package gate

import (
	"strings"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// checks is the write gate's checks that ask no broker, in their order. The one
// list serves a write, its Ability, and a bulk action before each batch.
var checks = []func(*Write) error{
	(*Write).checkVisible,
	(*Write).checkPermission,
	(*Write).checkNotBin,
	(*Write).checkWritable,
	(*Write).checkSecondPermission,
	(*Write).checkInput,
	(*Write).checkMasking,
	(*Write).checkNotFromLink,
	(*Write).checkSupported,
	(*Write).checkOneNodeActive,
	(*Write).checkFeasible,
}

func (w *Write) runChecks() error {
	for _, check := range checks {
		if err := check(w); err != nil {
			return err
		}
	}
	return nil
}

// Ability is what the checks that ask no broker say of an action. Only a dry run can tell whether messages would be lost.
type Ability struct {
	Action         string
	Allowed        bool
	ReasonRequired bool
	Refusal        *report.Error
	Notices        []report.Notice
}

// Ability takes a request through those checks, and no further.
func (g *Gate) Ability(rights *policy.Rights, r Request) Ability {
	w := g.newWrite(policy.Caller{}, r)
	w.grant(rights)
	ability := Ability{Action: r.Action.Name, ReasonRequired: w.needsReason()}
	if err := w.runChecks(); err != nil {
		ability.Refusal = report.Coded(err)
		return ability
	}
	ability.Allowed, ability.Notices = true, w.Notices
	return ability
}

// checkVisible answers for a place that the caller may not view as if it did not exist.
func (w *Write) checkVisible() error {
	switch {
	case w.Refusal != nil:
		return w.Refusal
	case w.Target == nil, w.Target.kind == knownPlace && w.Action.OnlyStops:
		return nil
	case w.Broker == nil:
		return NoBroker(w.Target.broker)
	case w.Target.kind == knownPlace || w.permitted():
		return nil
	case !w.reachesBroker():
		return NoBroker(w.Target.broker)
	case w.Target.kind == namedQueue && !w.Rights.Allows(policy.BrokerView, w.Place):
		return broker.NoQueue(w.Target.broker, w.Target.queue)
	}
	// For an address the answer is Forbidden, whether or not there is one.
	return nil
}

func (w *Write) reachesBroker() bool {
	return w.Broker.Granted(w.Rights, policy.BrokerView).Any() || w.Broker.Granted(w.Rights, w.Action.Permission).Any()
}

func (w *Write) permitted() bool {
	if w.Target != nil && w.Target.kind == anyQueue {
		return w.Broker.Granted(w.Rights, w.Action.Permission).Any()
	}
	return w.Rights.Allows(w.Action.Permission, w.Place)
}

func (w *Write) checkPermission() error {
	if !w.permitted() {
		return Forbidden(w.Action.Permission, w.Place)
	}
	return nil
}

func (w *Write) checkWritable() error {
	switch b := w.Broker; {
	case b == nil:
		return nil
	case b.Environment.ReadOnly():
		return report.Errorf(report.ReadOnly, "The environment %q has `readOnly: true` in fletch's configuration, so nothing on its brokers can be changed.", b.Environment.Name)
	case b.readOnly.Load():
		return report.Errorf(report.ReadOnly, "Broker %q has `readOnly: true` in fletch's configuration, so nothing on it can be changed.", b.Name)
	}
	return nil
}

func (w *Write) checkSecondPermission() error {
	if need := w.Action.AlsoNeeds; need != "" && !w.Rights.Allows(need, w.Place) {
		return report.Errorf(report.Forbidden, "%s %s", Forbidden(need, w.Place).Message, w.Action.Instead)
	}
	return nil
}

func (w *Write) checkInput() error {
	if w.Input == nil {
		return nil
	}
	return w.Input(w)
}

// checkMasking looks at the rules that bind the caller in the whole queue, or on the whole broker.
func (w *Write) checkMasking() error {
	switch {
	case w.Action.TakesOut:
		return w.CheckStaysCovered(w.Masks.Queue(w.Source()).Bound)
	case w.Action.Redirects:
		bound := w.Masks.Binding()
		if len(bound) > 0 {
			w.Involve(bound.Names()...)
			return bound.Refusal("binds you on this broker, and "+w.Action.Name+" could lead its messages to where it does not reach", "Ask")
		}
	}
	return nil
}

func (w *Write) checkSupported() error {
	a, b := w.Action, w.Broker
	if b == nil || a.OnlyStops {
		return nil
	}
	switch health := b.Poller.Health(); {
	case b.leaving.Load():
		return report.Errorf(report.BrokerUnreachable, "Broker %q is being changed or removed by a reload of fletch's configuration. Try again shortly.", b.Name)
	case health.Problem != nil:
		return broker.NotSent(health.Problem)
	case a.NeedsAMQP && !b.HasAMQP():
		return report.Errorf(report.Unsupported,
			"%s handles whole messages, which the broker's management cannot. %s", a.Name, strings.TrimSpace(broker.NeedsAMQP+" "+a.WithoutAMQP))
	case health.Version.Before(a.Since):
		return report.Errorf(report.Unsupported, "%s needs Artemis %s, and broker %q runs %s. %s", a.Name, a.Since, b.Name, health.Version, a.OnOlder)
	}
	return w.unread
}

func (w *Write) checkFeasible() error {
	if w.Feasible == nil {
		return nil
	}
	return w.Feasible(w)
}
