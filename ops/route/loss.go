package route

import (
	"fmt"

	"fletch/report"
)

// LossKind says how a message would be lost.
type LossKind int

// The kinds of loss.
const (
	// NoRecipient is a message that no queue keeps.
	NoRecipient LossKind = iota
	// PushesOut is another message that a ring or last-value queue drops to take this one.
	PushesOut
	// FullAndDrops and FullAndFails are a full address under the policies DROP and FAIL.
	FullAndDrops
	FullAndFails
	// DiskFull is a new message that the broker will not take.
	DiskFull
	// IntoLink is a message that is put straight into the queue of a cluster connection or a mirror.
	IntoLink
	// IntoBin is a message that gets into a bin's queue without being parked.
	IntoBin
	// Unknown is a loss that depends on a condition which cannot be tested.
	Unknown
)

// Foreseen is every kind but Unknown.
var Foreseen = []LossKind{NoRecipient, PushesOut, FullAndDrops, FullAndFails, DiskFull, IntoLink, IntoBin}

// Loss is one way in which some of the cargo, or another message, would be lost.
type Loss struct {
	Kind LossKind
	// Cause finishes the sentence "The broker would report success, but ...".
	Cause   string
	Refusal *report.Error
}

// lost returns a loss whose refusal has the usual remedy.
func lost(kind LossKind, format string, args ...any) Loss {
	cause := fmt.Sprintf(format, args...)
	return Loss{kind, cause, report.Errorf(report.WouldLoseMessages,
		"The broker would report success, but %s. Mend that first, or move to a queue that keeps what it is sent.", cause)}
}

// worded returns the loss with a refusal in its own words.
func (l Loss) worded(format string, args ...any) Loss {
	l.Refusal = report.Errorf(report.WouldLoseMessages, format, args...)
	return l
}

var cannotTell = lost(Unknown, "where it ends up depends on a filter that fletch cannot test").worded(
	"Where this ends up depends on a filter that fletch cannot test here, as on a scheduled message, and the broker would report success if it were dropped. Move to a queue by name instead.")
