package plan

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// longestKey bounds an idempotency key, in bytes.
const longestKey = 200

// Request is a bulk action to start. Target is for a move, and Priority and Requeue for a change of priority.
//
// Its JSON makes the stored fingerprint of an idempotency key, so no field here
// or below is ever renamed or moved, and a new one is tagged omitzero.
type Request struct {
	Kind     bulk.Kind
	Match    Match
	Target   *string
	Priority *int
	Requeue  bool
	Options  Options
	// TargetBroker is for a transfer. BinID, in place of a Match, is the bin to empty.
	TargetBroker, BinID *string `json:",omitzero"`
}

func (in Request) kind() *Kind { return kindNamed(in.Kind, in.BinID != nil) }

// Match says which of a queue's messages a bulk action is for.
type Match struct {
	Broker, Queue             string
	Selector, OriginalAddress *string
	All                       bool
	Messages                  []Pick `json:",omitzero"`
}

// Pick is one picked message. Its timestamp, if it is not zero, finds it at any depth.
type Pick struct {
	MessageID string
	Timestamp time.Time
}

// Options is what every bulk action may take. Each is nil if it is not given.
type Options struct {
	Limit, ExpectAtMost *int64
	Pace                *Pace
	IdempotencyKey      *string
	HoldDeliveries      bool `json:",omitzero"`
}

// NewAction is the request as it is stored and shown, without values that the rules hide.
func (in Request) NewAction(c policy.Caller, reason string, rules mask.Rules) *bulk.Action {
	a := &bulk.Action{
		ID: strings.ToLower(rand.Text()[:16]), Kind: in.Kind, Actor: c.Subject, Groups: c.Groups, Reason: shownText(&reason),
		Selector: shownText(in.Match.Selector), OriginalAddress: in.Match.OriginalAddress,
		Target: in.Target, TargetBroker: in.TargetBroker, Priority: in.Priority, Limit: in.Options.Limit,
		Paced: in.paced(), Pace: in.Options.Pace.Stored(), HoldDeliveries: in.Options.HoldDeliveries,
	}
	if in.BinID != nil {
		a.BinID = *in.BinID
	}
	if a.Selector != nil {
		a.Selector = new(rules.Blank(*a.Selector))
	}
	if a.OriginalAddress != nil && len(rules.Hiding(mask.Reads{Names: []string{broker.OriginalAddressProperty}})) > 0 {
		a.OriginalAddress = new(mask.Hidden)
	}
	if key := in.Options.IdempotencyKey; key != nil {
		a.IdempotencyKey, a.Fingerprint = *key, in.fingerprint(c, a.Selector)
	}
	return a
}

// paced is also true for picked messages, with a bin, and for a limit that only batches can keep to.
func (in Request) paced() bool {
	return in.Options.Pace != nil || in.kind().bin != noBin || in.Match.Messages != nil || in.Options.Limit != nil && !in.kind().hasCount
}

func (in Request) fingerprint(c policy.Caller, blanked *string) string {
	arguments := []any{in}
	if shown := shownText(in.Match.Selector); shown != nil && *shown != *blanked {
		// A fingerprint of a hidden value would let anyone with the key, or the database, test guesses at it.
		in.Match.Selector = blanked
		arguments = []any{in, c.Subject}
	}
	text, _ := json.Marshal(arguments) // strings and numbers
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func shownText(text *string) *string {
	if text == nil || gate.IsBlank(*text) {
		return nil
	}
	return new(policy.HideSecrets(*text))
}

// Detail is the request for the trail. The action has its selector as it may be shown.
func (in Request) Detail(shown *bulk.Action) gate.Detail {
	d := in.Options.Pace.Detail()
	d["all"] = in.Match.All
	gate.AddGiven(d, "selector", shown.Selector)
	gate.AddGiven(d, "originalAddress", shown.OriginalAddress)
	gate.AddGiven(d, "target", in.Target)
	gate.AddGiven(d, "targetBroker", in.TargetBroker)
	gate.AddGiven(d, "bin", in.BinID)
	gate.AddGiven(d, "priority", in.Priority)
	gate.AddGiven(d, "limit", in.Options.Limit)
	gate.AddGiven(d, "expectAtMost", in.Options.ExpectAtMost)
	gate.AddGiven(d, "idempotencyKey", in.Options.IdempotencyKey)
	if in.Requeue {
		d["requeue"] = true
	}
	if in.Options.HoldDeliveries {
		d["holdDeliveries"] = true
	}
	if in.Match.Messages != nil {
		var ids []string
		for _, pick := range in.Match.Messages {
			ids = append(ids, pick.MessageID)
		}
		d["messageIds"] = ids
	}
	return d
}

func (in Request) checkArguments() error {
	o, kind := in.Options, in.kind()
	switch {
	case in.Priority != nil && (*in.Priority < 0 || *in.Priority > 9):
		return report.Invalid("priority", "The priority is %d. Give 0 to 9.", *in.Priority)
	case o.Limit != nil && (*o.Limit < 1 || *o.Limit > math.MaxInt32):
		return report.Invalid("limit", "`limit` is %d. Give 1 to %d, or leave it out for every match.", *o.Limit, math.MaxInt32)
	case o.Limit != nil && in.Match.Messages != nil:
		return report.Invalid("limit", "`limit` cannot go with `messages`. Leave it out, and pick fewer.")
	case o.Limit != nil && !kind.canBePaced:
		return report.Invalid("limit", "The broker cannot stop %s after a number of messages. Leave `limit` out, and narrow the selector.", kind.Action.Name)
	case o.Pace != nil && !kind.canBePaced && in.Match.Messages == nil:
		return kind.cannotBePaced()
	case o.ExpectAtMost != nil && *o.ExpectAtMost < 0:
		return report.Invalid("expectAtMost", "`expectAtMost` is %d. Give 0 or more.", *o.ExpectAtMost)
	case CheckKey(o.IdempotencyKey) != nil:
		return CheckKey(o.IdempotencyKey)
	case in.Target != nil && in.TargetBroker == nil:
		if err := gate.CheckTargetName(in.Match.Queue, *in.Target); err != nil {
			return err
		}
	}
	return kind.CheckSteering(o.Pace, o.HoldDeliveries)
}

// CheckSteering refuses a pace that cannot be kept, or a hold that has no meaning.
func (k *Kind) CheckSteering(pace *Pace, hold bool) error {
	if hold && k.bin == emptiesBin {
		return report.Invalid("holdDeliveries", "A bin has no consumers to hold. Leave `holdDeliveries` out.")
	}
	return pace.check(k)
}

// CheckKey refuses what cannot be an idempotency key, if one is given.
func CheckKey(key *string) error {
	if key != nil && (gate.IsBlank(*key) || len(*key) > longestKey || strings.ContainsRune(*key, 0)) {
		return report.Invalid("idempotencyKey", "The key is blank, or not text of at most %d bytes. Give one such as a UUID, or leave it out.", longestKey)
	}
	return nil
}
