package ops

import (
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/report"
)

// abilitiesOn asks the gate about actions that have no checks of their own.
func (s *Service) abilitiesOn(rights *policy.Rights, target *gate.Target, actions ...gate.Action) []gate.Ability {
	abilities := make([]gate.Ability, len(actions))
	for i, action := range actions {
		abilities[i] = s.gate.Ability(rights, gate.Request{Action: action, Target: target})
	}
	return abilities
}

// BrokerAbilities says what the caller may do somewhere on the broker.
func (s *Service) BrokerAbilities(c policy.Caller, b *Broker) ([]gate.Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	somewhere := s.abilitiesOn(rights, gate.OnAnyQueue(b.Name), queueCreate, messagePublish, addressCreate, addressDelete)
	everywhere := s.abilitiesOn(rights, gate.OnBroker(b.Name),
		divertCreate, divertUpdate, divertDelete, transactionCommit, transactionRollback, connectionClose)
	return append(somewhere, everywhere...), nil
}

// QueueAbilities says what the caller may do to the queue and to its messages.
// The other arguments describe the bulk action in mind; with no selector and no
// original address it is one for all.
func (s *Service) QueueAbilities(c policy.Caller, q *Queue, selectorText, originalAddress *string, paced bool) ([]gate.Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	target := gate.At(q.place())
	abilities := s.messageAbilities(rights, q, func(messageKind, *gate.Write) error { return nil })
	abilities = append(abilities, s.abilitiesOn(rights, gate.OnAddress(q.broker.Name, q.Stats.Address, ""), messagePublish)...)

	if selectorText != nil && gate.IsBlank(*selectorText) {
		selectorText = nil
	}
	inMind := plan.Request{Match: plan.Match{Selector: selectorText, OriginalAddress: originalAddress}}
	inMind.Match.All = selectorText == nil && originalAddress == nil
	if paced {
		inMind.Options.Pace = &plan.Pace{}
	}
	for _, kind := range plan.Kinds() {
		inMind.Kind = kind.Name
		start := &plan.Start{Request: inMind}
		abilities = append(abilities, s.gate.Ability(rights, gate.Request{Action: kind.Action, Target: target, Input: start.CheckInput, Feasible: start.Foretell}))
	}

	abilities = append(abilities, s.gate.Ability(rights, gate.Request{Action: groupReset, Target: target, Feasible: checkGroupsAreShown}))
	return append(abilities, s.abilitiesOn(rights, target, messagesImport, queuePause, queueResume, queueDelete, consumerClose)...), nil
}

// MessageAbilities says what the caller may do to this one message. To one that
// a transaction holds, nothing can be done.
func (s *Service) MessageAbilities(c policy.Caller, m *Message) ([]gate.Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil || m.queue == nil {
		return nil, err
	}
	facts := messageFacts{id: m.MessageID(), queue: m.queue.Name(), stage: m.stage, origin: m.Origin(), version: m.queue.broker.Version()}
	return s.messageAbilities(rights, m.queue, func(kind messageKind, w *gate.Write) error {
		if kind.TakesOut {
			if err := w.CheckStaysCovered(m.bound); err != nil {
				return err
			}
		}
		return kind.check(w, facts)
	}), nil
}

func (s *Service) messageAbilities(rights *policy.Rights, q *Queue, feasible func(messageKind, *gate.Write) error) []gate.Ability {
	ask := func(kind messageKind) gate.Ability {
		return s.gate.Ability(rights, gate.Request{
			Action: kind.Action, Target: gate.At(q.place()),
			Feasible: func(w *gate.Write) error { return feasible(kind, w) },
		})
	}
	var abilities []gate.Ability
	for _, kind := range []messageKind{messageMove, messageCopy, messageRetry, messageExpire, messageDeadLetter, messageDelete, messageDeliverNow} {
		abilities = append(abilities, ask(kind))
	}
	if rights.Allows(messageResend.AlsoNeeds, q.place()) {
		return append(abilities, ask(messageResend))
	}
	keeping := ask(messageResendKeeping)
	if keeping.Allowed {
		keeping.Notices = append(keeping.Notices, report.Warnf("ONLY_KEEP_ORIGINAL",
			"It works only with `keepOriginal: true`, since removing the original needs the permission %s.", messageResend.AlsoNeeds))
	}
	return append(abilities, keeping)
}
