package gate

import (
	"context"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// Action is what the write gate knows of a mutation before it sees the arguments.
type Action struct {
	// Name is the mutation's, and the one in the trail.
	Name       string
	Permission policy.Permission
	// AlsoNeeds is a second permission, and Instead the sentence that says how to do without it.
	AlsoNeeds policy.Permission
	Instead   string
	// AlwaysNeedsReason is set where a reason is needed outside guarded environments too.
	AlwaysNeedsReason bool
	// Since is the first Artemis that can do it, and OnOlder what to do on one before.
	Since   broker.Version
	OnOlder string
	// NeedsAMQP is set for what management alone cannot do, and WithoutAMQP says how else to get there, if there is a way.
	NeedsAMQP   bool
	WithoutAMQP string
	// OnlyStops is set for what stops a bulk action. It needs neither the broker nor a reason.
	OnlyStops bool
	// TakesOut is set for what sends messages elsewhere, and Redirects for what can change where they flow.
	TakesOut, Redirects bool
	// SetsAside is set for what takes messages out of their queue, and keeps them under its rights and masks.
	SetsAside bool
	// LeavesOriginal is set where what is sent elsewhere is only a copy.
	LeavesOriginal bool
}

// Options is what every mutation takes.
type Options struct {
	Reason string
	// DryRun goes through the checks, and then changes and records nothing.
	DryRun bool
}

// Request is a write as its use case describes it to the gate.
type Request struct {
	Action Action
	Options
	// Target is nil for a change of access.
	Target *Target
	// Detail goes into the trail. It never holds a body or a property's value.
	Detail Detail
	// BulkActionID is the bulk action that the write starts or steers.
	BulkActionID string
	// Background is set when the act only starts the work, whose outcome reaches the trail later.
	Background bool
	// Refusal, if set, is the answer: the request names something that is not there.
	Refusal error
	// Input, if set, checks the arguments. It asks no broker.
	Input func(*Write) error
	// Feasible, if set, checks what is already known of the broker and the target. It asks no broker.
	Feasible func(*Write) error
	// Prepare makes the checks that ask the broker, and returns the act itself.
	Prepare func(context.Context, *Write) (Act, error)
}

// Act makes a change, once. The Writer is nil for a change of access.
type Act func(context.Context, *broker.Writer) error

// Result is how a write ended.
type Result struct {
	Outcome report.Outcome
	// Error is set for Refused, Failed and Unknown.
	Error   *report.Error
	Notices []report.Notice
	// AuditID is the write's last entry in the trail, or 0.
	AuditID int64
}

// Target is where on a broker a write happens.
type Target struct {
	// environment is set for a knownPlace, whose broker may have left the configuration.
	environment, broker, queue, address string
	kind                                targetKind
}

type targetKind int

const (
	// namedQueue must exist. The gate reads it, and hides it from a caller who may not view it.
	namedQueue targetKind = iota
	// namedAddress needs the permission on the address. Its queue is only for the trail.
	namedAddress
	// knownPlace has already been shown to the caller.
	knownPlace
	// anyQueue needs the permission somewhere on the broker.
	anyQueue
)

// OnQueue is a queue that must exist. The address is the one that it was last known to have, or "".
func OnQueue(brokerName, queue, address string) *Target {
	return &Target{broker: brokerName, queue: queue, address: address, kind: namedQueue}
}

// OnAddress is an address, and perhaps a queue that is to be made there.
func OnAddress(brokerName, address, newQueue string) *Target {
	return &Target{broker: brokerName, queue: newQueue, address: address, kind: namedAddress}
}

// OnBroker is for what is about no one queue, and so needs a grant on all.
func OnBroker(brokerName string) *Target { return OnAddress(brokerName, "", "") }

// At is a place that the caller has been shown, and that need not be read again.
func At(place policy.Place) *Target {
	return &Target{environment: place.Environment, broker: place.Broker, queue: place.Queue, address: place.Address, kind: knownPlace}
}

// OnAnyQueue asks, for an Ability, whether there is any place on a broker where the action is allowed.
func OnAnyQueue(brokerName string) *Target { return &Target{broker: brokerName, kind: anyQueue} }
