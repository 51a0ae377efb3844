package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// CreateAddress makes an address with no queue.
func (s *Service) CreateAddress(ctx context.Context, c policy.Caller, brokerName, name string, types []broker.RoutingType, o gate.Options) gate.Result {
	types = slices.Compact(slices.Sorted(slices.Values(types)))
	return s.gate.Write(ctx, c, gate.Request{
		Action: addressCreate, Options: o, Target: gate.OnAddress(brokerName, name, ""),
		Detail: gate.Detail{"routingTypes": types},
		Input: func(*gate.Write) error {
			if len(types) == 0 {
				return report.Invalid("routingTypes", "An address needs a routing type. Give ANYCAST, MULTICAST or both.")
			}
			return checkNewName("name", name)
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			_, err := w.Reader.Address(ctx, name)
			if err == nil {
				return nil, report.Errorf(report.Conflict, "Broker %q already has an address %q.", brokerName, name).On("name")
			}
			if !report.Is(err, report.NotFound) {
				return nil, err
			}
			w.Notify(report.Warnf("NO_RECIPIENT",
				"The address starts with no queue of its own, and what no queue takes is dropped. Give it one with queueCreate, unless its clients make theirs."))
			return func(ctx context.Context, writer *broker.Writer) error { return writer.CreateAddress(ctx, name, types) }, nil
		},
	})
}

// DeleteAddress deletes an address that has no queue, and that nothing leads to.
func (s *Service) DeleteAddress(ctx context.Context, c policy.Caller, brokerName, name string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: addressDelete, Options: o, Target: gate.OnAddress(brokerName, name, ""),
		Input: func(*gate.Write) error {
			switch {
			case gate.IsBlank(name) || broker.Unsendable(name):
				return report.Invalid("name", "The broker's management cannot be sent the name %q. Give that of an address.", name)
			case broker.IsOwnAddress(name):
				return report.Invalid("name", "The address %q is for the broker's own use, and fletch does not delete it.", name)
			}
			return nil
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			for _, check := range addressDeleteChecks {
				if err := check(ctx, w, name); err != nil {
					return nil, err
				}
			}
			return func(ctx context.Context, writer *broker.Writer) error { return writer.DeleteAddress(ctx, name) }, nil
		},
	})
}

var addressDeleteChecks = []func(ctx context.Context, w *gate.Write, name string) error{
	checkHasNoQueue, checkNoDivertUses, checkIsNoSink, checkNoBridgeLeadsTo, warnOfProducers,
}

func checkHasNoQueue(ctx context.Context, w *gate.Write, name string) error {
	address, err := w.Reader.Address(ctx, name)
	if err != nil {
		return report.Blame(err, "name")
	}
	own, err := w.Reader.QueuesOn(ctx, name)
	if err != nil {
		return err
	}
	if len(own) > 0 {
		return report.Errorf(report.Conflict, "The address %q has %s, such as %s. Delete its queues first, with queueDelete.",
			name, report.Plural(len(own), "queue"), w.View().Describe(own[0].QueueRef))
	}
	remotes, err := w.Reader.RemoteQueues(ctx, name)
	switch {
	case err != nil:
		return err
	case len(remotes) > 0:
		return report.Errorf(report.Conflict,
			"The address %q has %s on other nodes of the cluster, to which this node passes what it is sent. Delete those first.",
			name, report.Plural(len(remotes), "queue"))
	case len(address.Queues) > 0:
		return report.Errorf(report.Conflict, "The address %q feeds %s on wildcard addresses. Delete those first.",
			name, report.Plural(len(address.Queues), "queue"))
	}
	return nil
}

func checkNoDivertUses(ctx context.Context, w *gate.Write, name string) error {
	diverts, err := w.Reader.Diverts(ctx)
	for _, d := range diverts {
		divert := "A divert that you may not view"
		if w.Rights.Allows(policy.BrokerView, w.Broker.Place("", "")) {
			divert = fmt.Sprintf("The divert %q", d.Name)
		}
		if slices.ContainsFunc(d.Targets(), func(to string) bool { return broker.BareAddress(to) == name }) {
			return report.Errorf(report.Conflict, "%s leads to the address %q. Change or delete the divert first.", divert, name)
		}
		if d.SourceAddress == name {
			return report.Errorf(report.Conflict, "%s takes from the address %q, whose senders rely on it. Delete the divert first.", divert, name)
		}
	}
	return err
}

// checkIsNoSink looks for address-settings that send dead letters or expired messages there.
func checkIsNoSink(ctx context.Context, w *gate.Write, name string) error {
	all, err := w.Reader.AllSettings(ctx)
	delete(all, name)
	for _, of := range slices.Sorted(maps.Keys(all)) {
		var setting string
		switch name {
		case broker.BareAddress(all[of].DeadLetterAddress):
			setting = "dead-letter-address"
		case broker.BareAddress(all[of].ExpiryAddress):
			setting = "expiry-address"
		default:
			continue
		}
		whose := "an address that you may not view"
		if w.Rights.Allows(policy.BrokerView, w.Broker.Place("", of)) {
			whose = fmt.Sprintf("%q", of)
		}
		return report.Errorf(report.Conflict, "The address %q is the %s of %s. Change that in the broker's address-settings first.", name, setting, whose)
	}
	return err
}

func checkNoBridgeLeadsTo(ctx context.Context, w *gate.Write, name string) error {
	bridge, found := w.BridgeTo(ctx, name)
	if !found {
		return nil
	}
	return report.Errorf(report.Conflict,
		"The address %q is the forwarding address of %s, and a broker does not tell which other its bridge leads to. Change or remove the bridge first.",
		name, bridge)
}

func warnOfProducers(ctx context.Context, w *gate.Write, name string) error {
	producers, err := w.Reader.Producers(ctx, name)
	if len(producers) > 0 {
		w.Notify(report.Warnf("HAS_PRODUCERS",
			"The address has %s, whose sends will fail, be dropped or make it again. `producers` lists them.", report.Plural(len(producers), "producer")))
	}
	return err
}
