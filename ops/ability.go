package ops

import (
	"cmp"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

// Ability is what the write gate's first checks say of an action. It asks no
// broker, so only a dry run can tell whether messages would be lost.
type Ability struct {
	Action         string
	Allowed        bool
	ReasonRequired bool
	Refusal        *report.Error
	Notices        []report.Notice
}

var messageActions = []action{messageMove, messageCopy, messageRetry, messageExpire, messageDeadLetter, messageDelete, messageDeliverNow, messageResend}

func (a action) ability(permitted bool, at *site, place policy.Place, masked *report.Error) Ability {
	refusal := cmp.Or(a.admit(permitted, at, place), masked, a.supported(at))
	return Ability{Action: a.name, Allowed: refusal == nil, ReasonRequired: a.needsReason(at), Refusal: refusal}
}

// narrow adds a later check's refusal, if it is the first.
func (a *Ability) narrow(refusal *report.Error) {
	if a.Allowed && refusal != nil {
		a.Allowed, a.Refusal = false, refusal
	}
}

func (s *Service) abilitiesAt(rights *policy.Rights, at *site, place policy.Place, actions ...action) []Ability {
	var view mask.View
	if at != nil {
		view = s.view(rights, at)
	}
	abilities := make([]Ability, len(actions))
	for i, a := range actions {
		_, masked := a.masking(view, broker.QueueRef{Name: place.Queue, Address: place.Address})
		abilities[i] = a.ability(rights.Allows(a.permission, place), at, place, masked)
	}
	return abilities
}

// BrokerAbilities says what the caller may do somewhere on the broker.
func (s *Service) BrokerAbilities(c policy.Caller, b *Broker) ([]Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var abilities []Ability
	for _, a := range []action{queueCreate, messagePublish} {
		_, masked := a.masking(s.view(rights, b.site), broker.QueueRef{})
		abilities = append(abilities, a.ability(b.site.queues(rights, a.permission).Any(), b.site, b.site.place("", ""), masked))
	}
	return append(abilities, s.abilitiesAt(rights, b.site, b.site.place("", ""), divertCreate, divertUpdate, divertDelete, transactionCommit, transactionRollback)...), nil
}

// QueueAbilities says what the caller may do to the queue and to its messages.
// The other arguments describe the bulk action in mind; with no selector and no
// original address it is one for all.
func (s *Service) QueueAbilities(c policy.Caller, q *Queue, selectorText, originalAddress *string, paced bool) ([]Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	abilities := s.abilitiesAt(rights, q.site, q.place(), messageActions...)
	abilities = append(abilities, s.abilitiesAt(rights, q.site, q.site.place("", q.Stats.Address), messagePublish)...)
	match, badMatch := s.narrowing(selectorText, originalAddress)
	view := s.view(rights, q.site)
	for _, kind := range bulkKinds {
		ability := s.abilitiesAt(rights, q.site, q.place(), bulkStarts[kind])[0]
		ability.narrow(report.Coded(badMatch))
		ability.narrow(checkBodyRight(rights, q.place(), match))
		ability.narrow(view.CheckReads(q.Stats.QueueRef, mask.ReadsOf(match)))
		ability.narrow(checkBulkForm(kind, paced, match, q.site.poller.Health().Version))
		if ability.Allowed {
			ability.Notices = foretellMasking(view, q.Stats.QueueRef, kind, match)
		}
		abilities = append(abilities, ability)
	}
	reset := s.abilitiesAt(rights, q.site, q.place(), groupReset)[0]
	reset.narrow(groupHidden(view.Queue(q.Stats.QueueRef).Bound.Hiding(groupName)))
	return append(append(abilities, reset), s.abilitiesAt(rights, q.site, q.place(), queuePause, queueResume, queueDelete)...), nil
}

// MessageAbilities says what the caller may do to this one message. To one that
// a transaction holds, nothing can be done.
func (s *Service) MessageAbilities(c policy.Caller, m *Message) ([]Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil || m.queue == nil {
		return nil, err
	}
	q := m.queue
	facts := messageFacts{id: m.MessageID(), queue: q.Name(), stage: m.stage, origin: m.Origin(), version: q.site.poller.Health().Version}
	abilities := s.abilitiesAt(rights, q.site, q.place(), messageActions...)
	for i, a := range messageActions {
		if a.takesOut {
			abilities[i].narrow(staysCovered(m.bound))
		}
		if ability := &abilities[i]; ability.Allowed {
			ability.Notices, ability.Refusal = facts.check(a)
			ability.Allowed = ability.Refusal == nil
		}
	}
	return abilities, nil
}

// messageFacts is what decides about a message without a further look at the broker.
type messageFacts struct {
	id      int64
	queue   string
	stage   broker.Stage
	origin  *broker.Origin
	version broker.Version
}

// check serves abilities and the gate alike.
func (f messageFacts) check(a action) ([]report.Notice, *report.Error) {
	if refusal := f.reachable(a); refusal != nil {
		return nil, refusal
	}
	switch {
	case a == messageDelete:
		return []report.Notice{report.Warnf("NO_COPY_KEPT", "The message is deleted for good: no copy is kept in any dead-letter queue.")}, nil
	case a == messageRetry:
		return f.retry()
	case a != messageCopy && a != messageDeliverNow && !a.needsAMQP && f.origin != nil:
		return []report.Notice{report.Warnf("ORIGIN_REPLACED",
			"The message records %q as its origin, and the broker remembers only one. After this its origin is the queue %q, so a retry can no longer take it back to %[1]q.",
			f.origin.Address, f.queue)}, nil
	}
	return nil, nil
}

func (f messageFacts) reachable(a action) *report.Error {
	switch {
	case f.stage == broker.InFlight:
		return report.Errorf(report.Conflict,
			"Message %d is in flight: a consumer or a transaction in doubt has it, and no action reaches it there. Wait, stop that consumer, or resolve that transaction.", f.id)
	case f.stage == broker.Waiting && a == messageDeliverNow:
		return report.Errorf(report.Conflict, "Message %d is not scheduled: it already waits for a consumer.", f.id)
	case f.stage == broker.Waiting, a == messageDelete, a == messageRetry, a == messageDeliverNow:
		return nil
	case a.needsAMQP:
		return report.Errorf(report.Unsupported, "Message %d is scheduled, and the broker gives the body of no such message. Wait until it is due, or use messageDeliverNow first.", f.id)
	case a == messageExpire:
		return report.Errorf(report.Unsupported, "Message %d is scheduled, and no version of Artemis can expire it before it is due. Wait, or delete it.", f.id)
	case f.version.Before(broker.SinceDeepActions):
		return report.Errorf(report.Unsupported,
			"Message %d is scheduled, and Artemis %s cannot reach it with %s before it is due. Wait, or upgrade to %s.", f.id, f.version, a.name, broker.SinceDeepActions)
	case a == messageCopy:
		return report.Errorf(report.WouldLoseMessages,
			"Message %d is scheduled, and copying it makes Artemis %s drop the original until its next restart. Copy it once it is due.", f.id, f.version)
	}
	return nil
}

func (f messageFacts) retry() ([]report.Notice, *report.Error) {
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
