package ops

import (
	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// messageKind is one kind of action on one message.
type messageKind struct {
	gate.Action
	// ifScheduled refuses a message that is scheduled, where the action cannot safely reach one.
	ifScheduled func(messageFacts, gate.Action) *report.Error
	// onlyScheduled is set for what has no meaning for a message that waits.
	onlyScheduled bool
	// stageMatters is set for what must not take a scheduled message for a waiting one.
	stageMatters bool
	// paged says whether it reaches a message in a page file.
	paged pagedReach
	// expires is set for what is meant to end the message's time to live.
	expires bool
	// onlyHides is set for what takes a message out of a non-destructive queue only until the next restart.
	onlyHides bool
	// describe, if set, says what the action would do to this message, or refuses it.
	describe func(messageFacts) ([]report.Notice, *report.Error)
}

type pagedReach int

const (
	pagedSinceDeepActions pagedReach = iota
	pagedAlways
	pagedNever
)

func sendsOn(name string) gate.Action {
	return gate.Action{Name: name, Permission: policy.MessagesWrite, TakesOut: true}
}

var (
	messageMove = messageKind{Action: sendsOn("messageMove"), ifScheduled: needsDeepActions, onlyHides: true, describe: originIsReplaced}
	messageCopy = messageKind{
		Action: gate.Action{
			Name: "messageCopy", Permission: policy.MessagesWrite, TakesOut: true, LeavesOriginal: true,
			Since: broker.SinceCopy, OnOlder: "Upgrade the broker.",
		},
		ifScheduled: copyDropsScheduled, stageMatters: true,
	}
	messageRetry  = messageKind{Action: sendsOn("messageRetry"), paged: pagedAlways, onlyHides: true, describe: describeRetry}
	messageExpire = messageKind{
		Action: sendsOn("messageExpire"), ifScheduled: cannotExpireScheduled, paged: pagedNever, expires: true, describe: originIsReplaced,
	}
	messageDeadLetter = messageKind{Action: sendsOn("messageDeadLetter"), ifScheduled: needsDeepActions, describe: originIsReplaced}
	messageDelete     = messageKind{
		Action:   gate.Action{Name: "messageDelete", Permission: policy.MessagesDelete, AlwaysNeedsReason: true},
		describe: noCopyIsKept,
	}
	messageDeliverNow = messageKind{
		Action:        gate.Action{Name: "messageDeliverNow", Permission: policy.MessagesWrite},
		onlyScheduled: true, stageMatters: true,
	}
	// A resend removes the original unless it is told to keep that.
	messageResend = messageKind{
		Action: gate.Action{
			Name: "messageResend", Permission: policy.MessagesWrite, TakesOut: true, NeedsAMQP: true, WithoutAMQP: publishAnew,
			AlsoNeeds: policy.MessagesDelete, Instead: "Or give `keepOriginal: true`.", AlwaysNeedsReason: true,
		},
		ifScheduled: hasNoBody,
	}
	messageResendKeeping = messageKind{
		Action:      gate.Action{Name: "messageResend", Permission: policy.MessagesWrite, TakesOut: true, LeavesOriginal: true, NeedsAMQP: true, WithoutAMQP: publishAnew},
		ifScheduled: hasNoBody,
	}
)

// messageFacts is what decides about a message without a further look at the broker.
type messageFacts struct {
	id      int64
	queue   string
	stage   broker.Stage
	origin  *broker.Origin
	version broker.Version
}

// check serves abilities and the write alike.
func (k messageKind) check(w *gate.Write, f messageFacts) error {
	if refusal := k.reaches(f); refusal != nil {
		return refusal
	}
	if k.describe == nil {
		return nil
	}
	notices, refusal := k.describe(f)
	if refusal != nil {
		return refusal
	}
	w.Notify(notices...)
	return nil
}

func (k messageKind) reaches(f messageFacts) *report.Error {
	switch {
	case f.stage == broker.InFlight:
		return report.Errorf(report.Conflict,
			"Message %d is in flight: a consumer or a transaction in doubt has it, and no action reaches it there. Wait, stop that consumer, or resolve that transaction.", f.id)
	case f.stage == broker.Waiting && k.onlyScheduled:
		return report.Errorf(report.Conflict, "Message %d is not scheduled: it already waits for a consumer.", f.id)
	case f.stage == broker.Scheduled && k.ifScheduled != nil:
		return k.ifScheduled(f, k.Action)
	}
	return nil
}

func (k messageKind) reachesPaged(version broker.Version) bool {
	return k.paged == pagedAlways || k.paged == pagedSinceDeepActions && !version.Before(broker.SinceDeepActions)
}

func needsDeepActions(f messageFacts, a gate.Action) *report.Error {
	if !f.version.Before(broker.SinceDeepActions) {
		return nil
	}
	return report.Errorf(report.Unsupported,
		"Message %d is scheduled, and Artemis %s cannot reach it with %s before it is due. Wait, or upgrade to %s.", f.id, f.version, a.Name, broker.SinceDeepActions)
}

func copyDropsScheduled(f messageFacts, a gate.Action) *report.Error {
	if refusal := needsDeepActions(f, a); refusal != nil {
		return refusal
	}
	return report.Errorf(report.WouldLoseMessages,
		"Message %d is scheduled, and copying it makes Artemis %s drop the original until its next restart. Copy it once it is due.", f.id, f.version)
}

func cannotExpireScheduled(f messageFacts, _ gate.Action) *report.Error {
	return report.Errorf(report.Unsupported, "Message %d is scheduled, and no version of Artemis can expire it before it is due. Wait, or delete it.", f.id)
}

func hasNoBody(f messageFacts, _ gate.Action) *report.Error {
	return report.Errorf(report.Unsupported, "Message %d is scheduled, and the broker gives the body of no such message. Wait until it is due, or use messageDeliverNow first.", f.id)
}

func noCopyIsKept(messageFacts) ([]report.Notice, *report.Error) {
	return []report.Notice{report.Warnf("NO_COPY_KEPT", "The message is deleted for good: no copy is kept in any dead-letter queue. bulkPark sets it aside instead, and can be undone.")}, nil
}

func originIsReplaced(f messageFacts) ([]report.Notice, *report.Error) {
	if f.origin == nil {
		return nil, nil
	}
	return []report.Notice{report.Warnf("ORIGIN_REPLACED",
		"The message records %q as its origin, and the broker remembers only one. After this its origin is the queue %q, so a retry can no longer take it back to %[1]q.",
		f.origin.Address, f.queue)}, nil
}

func describeRetry(f messageFacts) ([]report.Notice, *report.Error) {
	switch o := f.origin; {
	case o != nil && o.Cut:
		return nil, notRetryable(f.id, "the broker's management cuts the name of its origin short, so fletch cannot check it")
	case o == nil || o.Queue == "":
		return nil, notRetryable(f.id, "it records no queue that it came from")
	case o.Queue == f.queue:
		return nil, notRetryable(f.id, "the origin that it records is this very queue")
	default:
		return []report.Notice{report.Infof("RETRY_DESTINATION", "The message goes back to the queue %q on the address %q.", o.Queue, broker.BareAddress(o.Address))}, nil
	}
}

func notRetryable(id int64, why string) *report.Error {
	return report.Errorf(report.NotRetryable, "Message %d cannot be retried: %s. Use messageMove to choose a queue for it.", id, why)
}

const publishAnew = "Or raise its management-message-attribute-size-limit to read the message, and publish a new one."
