package ops

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// Transactions is a broker's XA branches that are in doubt, and those once resolved by hand.
type Transactions struct {
	InDoubtCount                                    int
	HeuristicallyCommitted, HeuristicallyRolledBack []string
	Notices                                         []report.Notice

	broker *gate.Broker
}

// Transaction is a transaction in doubt, as the caller may see it. It keeps the broker's raw messages to itself.
type Transaction struct {
	t      broker.Transaction
	broker *gate.Broker
}

// HeldDirection says what a commit would do with a message.
type HeldDirection string

// HeldMessage is a message that a transaction in doubt pins.
type HeldMessage struct {
	Direction HeldDirection
	Message   *Message
}

var overridesManager = report.Warnf("OVERRIDES_TRANSACTION_MANAGER",
	"Resolving a transaction by hand overrides its transaction manager. Other resources in it, such as a database, may settle the opposite way, and no one will repair the difference. First find out how they settled.")

// Transactions counts the transactions in doubt. It needs no right to read messages.
func (s *Service) Transactions(ctx context.Context, c policy.Caller, b *Broker) (*Transactions, error) {
	reader, err := s.gate.Read(c, b.broker, b.broker.Place("", ""), policy.BrokerView)
	if err != nil {
		return nil, err
	}
	all, err := reader.Resolutions(broker.ForRow(ctx, nil))
	if err != nil {
		return nil, err
	}
	t := &Transactions{
		InDoubtCount: all.InDoubt, broker: b.broker,
		HeuristicallyCommitted: append([]string{}, all.Committed...), HeuristicallyRolledBack: append([]string{}, all.RolledBack...),
		Notices: []report.Notice{report.Infof("NONE_IN_DOUBT", "The broker answered, and has no transaction in doubt. An empty list is good news.")},
	}
	if all.InDoubt > 0 {
		t.Notices = []report.Notice{report.Warnf("MESSAGES_PINNED",
			"A transaction in doubt keeps its messages and locks pinned until it is resolved, and never times out. One that is only seconds old may still be finished by its transaction manager."), overridesManager}
	}
	if len(all.Committed)+len(all.RolledBack) > 0 {
		t.Notices = append(t.Notices, report.Infof("HEURISTIC_LOG",
			"The two heuristic lists log past manual decisions, and need no action here. The broker keeps nothing of them but their ids, until their transaction manager tells it to forget them."))
	}
	return t, nil
}

// InDoubt lists the transactions in doubt, oldest first.
func (s *Service) InDoubt(ctx context.Context, c policy.Caller, of *Transactions) ([]*Transaction, error) {
	return s.inDoubt(ctx, c, of.broker)
}

// Transaction returns the transaction in doubt with this XID, or nil.
func (s *Service) Transaction(ctx context.Context, c policy.Caller, b *Broker, xid string) (*Transaction, error) {
	all, err := s.inDoubt(ctx, c, b.broker)
	if at := slices.IndexFunc(all, func(t *Transaction) bool { return t.t.XID == xid }); at >= 0 {
		return all[at], nil
	}
	return nil, err
}

func (s *Service) inDoubt(ctx context.Context, c policy.Caller, at *gate.Broker) ([]*Transaction, error) {
	reader, err := s.gate.Read(c, at, at.Place("", ""), policy.MessagesRead)
	if err != nil {
		return nil, err
	}
	found, err := reader.Transactions(broker.ForRow(ctx, nil))
	if err != nil {
		return nil, err
	}
	all := make([]*Transaction, len(found))
	for i, t := range found {
		all[i] = &Transaction{t, at}
	}
	return all, nil
}

// ID is unique among everything that has one.
func (t *Transaction) ID() string { return globalID("transaction", t.broker.Name, t.t.XID) }

// XID is the broker's Base64 form of the id.
func (t *Transaction) XID() string { return t.t.XID }

// GlobalID is the id that all branches of the transaction share.
func (t *Transaction) GlobalID() string { return t.t.GlobalID }

// Branch is the qualifier of this branch.
func (t *Transaction) Branch() string { return t.t.Branch }

// FormatID is the transaction manager's number for the form of its ids.
func (t *Transaction) FormatID() int { return t.t.FormatID }

// PreparedAt is zero if PreparedAtText cannot be read with certainty.
func (t *Transaction) PreparedAt() time.Time { return t.t.PreparedAt }

// PreparedAtText is the time as the broker wrote it.
func (t *Transaction) PreparedAtText() string { return t.t.PreparedAtText }

// WouldAdd counts the messages that a commit would put in queues.
func (t *Transaction) WouldAdd() *report.Count {
	count := &report.Count{Value: int64(len(t.t.Sends)), Exact: !t.t.MayHavePaged}
	if t.t.MayHavePaged {
		count.Notices = []report.Notice{report.Warnf("COUNT_LOWER_BOUND", "An address of this broker is paging, and the broker does not list a transaction's sends that went to page files. There may be more.")}
	}
	return count
}

// WouldAcknowledge counts the messages that a commit would remove.
func (t *Transaction) WouldAcknowledge() *report.Count {
	return &report.Count{Value: int64(len(t.t.Receives)), Exact: true}
}

// HeldMessages lists a transaction's sends, and then its receives. InDoubt has checked the caller.
func (s *Service) HeldMessages(ctx context.Context, c policy.Caller, t *Transaction, keepMasked bool) ([]HeldMessage, error) {
	messages := slices.Concat(t.t.Sends, t.t.Receives)
	byAddress := map[string][]int{}
	for i, m := range messages {
		address := broker.BareAddress(m.Address)
		byAddress[address] = append(byAddress[address], i)
	}
	held := make([]HeldMessage, len(messages))
	for address, places := range byAddress {
		var some []broker.Message
		for _, i := range places {
			some = append(some, messages[i])
		}
		shown, err := s.gate.ShowHeld(ctx, c, t.broker, t.t.XID, address, some, keepMasked)
		if err != nil {
			return nil, err
		}
		for n, i := range places {
			if held[i] = (HeldMessage{"WOULD_ADD", &Message{Message: shown[n]}}); i >= len(t.t.Sends) {
				held[i].Direction = "WOULD_ACKNOWLEDGE"
			}
		}
	}
	return held, nil
}

// Notices says how far its time can be trusted.
func (t *Transaction) Notices() []report.Notice {
	notices := []report.Notice{report.Infof("TIME_RESETS", "The time is when the broker began this transaction. A restart of the broker resets it, so the transaction may be much older.")}
	if t.t.WhyNoTime != "" {
		notices = append(notices, report.Warnf("TIME_UNREADABLE", "The time is given only as the broker's text, because %s.", t.t.WhyNoTime))
	}
	return notices
}
