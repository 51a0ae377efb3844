package ops

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// longestKey bounds an idempotency key, in bytes.
const longestKey = 200

// MessageMatch says which of a queue's messages a bulk action is for.
type MessageMatch struct {
	Broker, Queue             string
	Selector, OriginalAddress *string
	All                       bool
}

// BulkOptions is what every bulk action may take. Each is nil if it is not given.
type BulkOptions struct {
	Limit, ExpectAtMost *int64
	Pace                *PaceInput
	IdempotencyKey      *string
}

// PaceInput is how fast a paced action goes.
type PaceInput struct {
	PerSecond, BatchSize *int
}

// BulkRequest is a bulk action to start. Target is for a move, and Priority and
// Requeue for a change of priority.
type BulkRequest struct {
	Kind     bulk.Kind
	Match    MessageMatch
	Target   *string
	Priority *int
	Requeue  bool
	Options  BulkOptions
}

// action is the request as it is stored and shown, without values that the rules hide.
func (in BulkRequest) action(c policy.Caller, o WriteOptions, rules mask.Rules) *bulk.Action {
	a := &bulk.Action{
		ID: strings.ToLower(rand.Text()[:16]), Kind: in.Kind, Actor: c.Subject, Groups: c.Groups, Reason: shownText(&o.Reason),
		Selector: shownText(in.Match.Selector), OriginalAddress: in.Match.OriginalAddress, Target: in.Target, Priority: in.Priority, Limit: in.Options.Limit,
		// Only a move has a count, so a limit on the others takes the paced way.
		Paced: in.Options.Pace != nil || in.Options.Limit != nil && in.Kind != bulk.Move,
		Pace:  in.Options.Pace.pace(),
	}
	if a.Selector != nil {
		a.Selector = new(rules.Blank(*a.Selector))
	}
	if a.OriginalAddress != nil && len(rules.Hiding(mask.Reads{Names: []string{broker.OriginalAddressProperty}})) > 0 {
		a.OriginalAddress = new(mask.Hidden)
	}
	if key := in.Options.IdempotencyKey; key != nil {
		arguments := []any{in}
		if shown := shownText(in.Match.Selector); shown != nil && *shown != *a.Selector {
			// A fingerprint of a hidden value would let anyone with the key, or the database, test guesses at it.
			in.Match.Selector = a.Selector
			arguments = []any{in, c.Subject}
		}
		text, _ := json.Marshal(arguments) // strings and numbers
		a.IdempotencyKey, a.Fingerprint = *key, fmt.Sprintf("%x", sha256.Sum256(text))
	}
	return a
}

func shownText(text *string) *string {
	if text == nil || isBlank(*text) {
		return nil
	}
	return new(policy.HideSecrets(*text))
}

func (in BulkRequest) detail(shown *bulk.Action) detail {
	d := in.Options.Pace.detail()
	d["all"] = in.Match.All
	addGiven(d, "selector", shown.Selector)
	addGiven(d, "originalAddress", shown.OriginalAddress)
	addGiven(d, "target", in.Target)
	addGiven(d, "priority", in.Priority)
	addGiven(d, "limit", in.Options.Limit)
	addGiven(d, "expectAtMost", in.Options.ExpectAtMost)
	addGiven(d, "idempotencyKey", in.Options.IdempotencyKey)
	if in.Requeue {
		d["requeue"] = true
	}
	return d
}

func addGiven[T any](d detail, key string, value *T) {
	if value != nil {
		d[key] = *value
	}
}

// bulkSelector turns a match into one selector. Only `all` gives the empty one.
func (s *Service) bulkSelector(w *write, m MessageMatch) (selector.Selector, error) {
	match, err := s.narrowing(m.Selector, m.OriginalAddress)
	switch {
	case err != nil:
		return match, err
	case m.All && !match.IsEmpty():
		return match, invalid("all", "`all: true` means every message, and a selector or an original address is given as well. Leave one of them out.")
	case !m.All && (match.IsEmpty() || m.Selector != nil && shownText(m.Selector) == nil):
		return match, invalid("selector", "A missing or blank selector never means everything. Write a condition, or ask for every message with `all: true`.")
	}
	if refusal := checkBodyRight(w.rights, w.place, match); refusal != nil {
		return match, refusal.On("selector")
	}
	return match, nil
}

func (s *Service) narrowing(text, originalAddress *string) (match selector.Selector, err error) {
	if text != nil && !isBlank(*text) {
		match, err = s.parseSelector(*text, "selector")
	}
	switch {
	case err != nil || originalAddress == nil:
		return match, err
	case isBlank(*originalAddress) || len(*originalAddress) > s.limits.SelectorBytes:
		return match, invalid("originalAddress", "The original address is blank, or far too long. Give one from countByOriginalAddress, or leave it out.")
	}
	return selector.And(match, selector.Equals(broker.OriginalAddressProperty, *originalAddress)), nil
}

func (in BulkRequest) check() error {
	o := in.Options
	switch name := bulkStarts[in.Kind].name; {
	case in.Priority != nil && (*in.Priority < 0 || *in.Priority > 9):
		return invalid("priority", "The priority is %d. Give 0 to 9.", *in.Priority)
	case o.Limit != nil && (*o.Limit < 1 || *o.Limit > math.MaxInt32):
		return invalid("limit", "`limit` is %d. Give 1 to %d, or leave it out for every match.", *o.Limit, math.MaxInt32)
	case o.Limit != nil && !in.Kind.CanBePaced():
		return invalid("limit", "The broker cannot stop %s after a number of messages. Leave `limit` out, and narrow the selector.", name)
	case o.Pace != nil && !in.Kind.CanBePaced():
		return cannotBePaced(in.Kind)
	case o.ExpectAtMost != nil && *o.ExpectAtMost < 0:
		return invalid("expectAtMost", "`expectAtMost` is %d. Give 0 or more.", *o.ExpectAtMost)
	case o.IdempotencyKey != nil && (isBlank(*o.IdempotencyKey) || len(*o.IdempotencyKey) > longestKey || strings.ContainsRune(*o.IdempotencyKey, 0)):
		return invalid("idempotencyKey", "The key is blank, or not text of at most %d bytes. Give one such as a UUID, or leave it out.", longestKey)
	case in.Target != nil:
		if err := checkTargetName(in.Match.Queue, *in.Target); err != nil {
			return err
		}
	}
	return o.Pace.check()
}

func cannotBePaced(kind bulk.Kind) *report.Error {
	return invalid("pace", "The broker cannot do %s in batches. Leave `pace` out.", bulkStarts[kind].name)
}

func (p *PaceInput) check() error {
	switch {
	case p == nil:
	case p.PerSecond != nil && *p.PerSecond < 1:
		return invalid("perSecond", "`perSecond` is %d. Give 1 or more, or leave it out for no limit.", *p.PerSecond)
	case p.BatchSize != nil && (*p.BatchSize < 1 || *p.BatchSize > bulk.LargestBatch):
		return invalid("batchSize", "`batchSize` is %d. Give 1 to %d, or leave it out and fletch sizes the batches.", *p.BatchSize, bulk.LargestBatch)
	}
	return nil
}

func (p *PaceInput) pace() bulk.Pace {
	if p == nil {
		return bulk.Pace{}
	}
	return bulk.Pace{RateLimit: p.PerSecond, BatchSize: p.BatchSize}
}

func (p *PaceInput) detail() detail {
	d := detail{}
	if p != nil {
		d["paced"] = true
		addGiven(d, "perSecond", p.PerSecond)
		addGiven(d, "batchSize", p.BatchSize)
	}
	return d
}
