package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
)

// recipient is an address that a new message is sent to. The broker would create
// what a message names and it lacks, so that is looked at first.
type recipient struct {
	address broker.Address
	// routingType is the one that the broker can be told without its creating anything, or empty.
	routingType broker.RoutingType
	// queues is those of the type that was asked for.
	queues []broker.QueueConfig
}

// findRecipient checks an address for a message of this routing type, or of any.
func findRecipient(ctx context.Context, view route.View, name string, routingType broker.RoutingType) (to recipient, err error) {
	to.address, err = view.Address(ctx, name)
	if report.Is(err, report.NotFound) {
		return to, report.Blame(pointToPeer(ctx, view, name, err), "address")
	}
	if err != nil {
		return to, err
	}
	if routingType != "" && !slices.Contains(to.address.RoutingTypes, routingType) {
		return to, report.Invalid("routingType", "The address %q is not %s, and the broker would change it to be. Leave `routingType` out.", name, routingType)
	}
	all, err := view.QueuesOn(ctx, name)
	if err != nil {
		return to, err
	}
	to.routingType = routingType
	to.queues = slices.DeleteFunc(slices.Clone(all), func(q broker.QueueConfig) bool {
		return routingType != "" && q.RoutingType != routingType
	})
	// Told that a message is anycast, the broker makes a queue for it if there is none.
	if routingType == broker.Anycast && len(to.queues) == 0 {
		if len(to.address.Queues) > 0 {
			return to, report.Invalid("routingType", "The address %q has no anycast queue, and the broker would create one. Create it with queueCreate, or leave `routingType` out.", name)
		}
		to.routingType = ""
	}
	return to, nil
}

// pointToPeer adds to the refusal of an address that is not here where the cluster has it.
// It is not sent to from here, since the broker would first create it on this node.
func pointToPeer(ctx context.Context, view route.View, address string, refusal error) error {
	remotes, _ := view.Remotes(ctx, address) // the refusal stands without
	for _, r := range remotes {
		if r.Viewable {
			return report.Errorf(report.Coded(refusal).Code,
				"The address %q is not on this node, and the broker would create it for this message. The cluster has %s. Create it here too with queueCreate, or publish on that node.",
				address, r.Node.Describe(r.Queue.QueueRef))
		}
	}
	return refusal
}

// overAMQP is the way there over AMQP, where a message has exactly one routing type.
func (to recipient) overAMQP() (broker.Target, error) {
	target := broker.Target{Address: to.address.Name, RoutingType: to.routingType}
	has := func(kind broker.RoutingType) bool {
		return slices.ContainsFunc(to.queues, func(q broker.QueueConfig) bool { return q.RoutingType == kind })
	}
	switch {
	case target.RoutingType != "":
	case has(broker.Anycast) && has(broker.Multicast):
		return target, report.Invalid("routingType", "The address %q has queues of both types, and over AMQP a message goes to those of one. Choose with `routingType`.", target.Address)
	case has(broker.Anycast):
		target.RoutingType = broker.Anycast
	case slices.Contains(to.address.RoutingTypes, broker.Multicast):
		target.RoutingType = broker.Multicast
	default:
		return target, report.Errorf(report.Unsupported, "The anycast address %q has no queue, and over AMQP the broker would create one. Create it with queueCreate, or send to another address.", target.Address)
	}
	return target, broker.CheckAMQPName(target.Address)
}

// sendParcel gives the result the user id of a message that has been sent, or may have been.
func sendParcel(ctx context.Context, writer *broker.Writer, to broker.Target, parcel broker.Parcel, result *PublishResult) error {
	err := writer.Send(ctx, to, parcel)
	if err == nil || report.Is(err, report.NoAnswer) {
		result.UserID = &parcel.UserID
	}
	return err
}
