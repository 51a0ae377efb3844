package ops

import (
	"context"
	"slices"
	"strconv"

	"fletch/audit"
	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// readUnmasked is the trail's action for a look at what a rule hides.
const readUnmasked = "messagesReadUnmasked"

// sight is one look, by one caller, at what the messages of a queue or address
// hold. It is the read gate's masking: nothing of them leaves but through show or record.
type sight struct {
	service *Service
	caller  policy.Caller
	rights  *policy.Rights
	site    *site
	// queue has no name for what a transaction holds.
	queue broker.QueueRef
	view  mask.View
	// lifted is the rules under which the caller learns something unmasked, and detail says how they asked.
	lifted mask.Rules
	detail detail
}

func (s *Service) view(rights *policy.Rights, at *site) mask.View {
	return s.masks.View(rights, at.environment.Name, at.name)
}

func (s *Service) sightOf(c policy.Caller, at *site, q broker.QueueRef, keepMasked bool) (*sight, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	look := &sight{service: s, caller: c, rights: rights, site: at, queue: q, view: s.view(rights, at), detail: detail{}}
	if keepMasked {
		look.view = look.view.KeptMasked()
	}
	return look, nil
}

// selecting checks a selector, and any property that is grouped by. It returns
// the rules whose masked messages must be left out, if not all are covered.
func (look *sight) selecting(ctx context.Context, match selector.Selector, properties ...string) (leftOut mask.Rules, err error) {
	reads := mask.ReadsOf(match, properties...)
	if refusal := look.view.CheckReads(look.queue, reads); refusal != nil {
		return nil, refusal
	}
	if !match.IsEmpty() {
		look.detail["selector"] = look.view.Rules.Blank(match.Filter())
	}
	if len(properties) > 0 {
		look.detail["groupedBy"] = properties
	}
	following := look.view.Following(look.queue)
	leftOut, look.lifted = following.Bound.Hiding(reads), look.view.Queue(look.queue).Lifted.Hiding(reads)
	masked := look.view.Masked(look.queue, leftOut)
	for _, r := range following.Lifted.Hiding(reads) {
		if slices.Contains(look.lifted, r) {
			continue
		}
		if holds, err := look.site.conn.Reader.AtLeast(ctx, look.queue, mask.LeaveOut(masked, r.Origins(look.queue)), 1); err != nil {
			return nil, err
		} else if holds {
			look.lifted = append(look.lifted, r)
		}
	}
	return leftOut, nil
}

func leftOutNotice(rules mask.Rules) report.Notice {
	return report.Warnf("MASKED_LEFT_OUT",
		"This reads something that masking hides from you (%s), so it leaves out any message whose origin is covered by that. All others are in, with an origin or without.", ruleList(rules))
}

func ruleList(rules mask.Rules) string {
	list := "the rule"
	if len(rules) > 1 {
		list = "the rules"
	}
	for i, r := range rules {
		if i > 0 {
			list += ","
		}
		list += " " + strconv.Quote(r.Name)
	}
	return list
}

// show masks messages, each under its cover, once the trail has those that go out unmasked.
func (look *sight) show(ctx context.Context, messages []broker.Message, cover func(broker.Message) mask.Cover) ([]mask.Message, error) {
	covers := make([]mask.Cover, len(messages))
	var bound mask.Rules
	var unmasked []string
	for i, m := range messages {
		if covers[i] = cover(m); len(covers[i].Lifted) > 0 {
			look.lifted, unmasked = look.lifted.With(covers[i].Lifted), append(unmasked, strconv.FormatInt(m.ID, 10))
		}
		if len(covers[i].Bound) > 0 {
			bound = bound.With(covers[i].Bound)
		}
	}
	if err := look.record(ctx, unmasked...); err != nil {
		return nil, err
	}
	view := look.viewUnder(ctx, bound)
	shown := make([]mask.Message, len(messages))
	for i, m := range messages {
		shown[i] = view.Show(m, covers[i])
	}
	return shown, nil
}

// record adds to the trail what the caller is about to learn unmasked, if anything. No record, no answer.
func (look *sight) record(ctx context.Context, messageIDs ...string) error {
	if len(look.lifted) == 0 {
		return nil
	}
	c := look.caller
	entry := audit.Entry{
		Actor: c.Subject, Action: readUnmasked, Outcome: report.Succeeded, Rules: look.lifted.Names(), ClientAddress: c.Address, RequestID: c.RequestID,
		Environment: look.site.environment.Name, Broker: look.site.name, Queue: look.queue.Name, Address: look.queue.Address,
	}
	for first := true; first || len(messageIDs) > 0; first = false {
		n := min(len(messageIDs), longestList)
		look.detail["messageIds"], messageIDs = messageIDs[:n], messageIDs[n:]
		var err error
		if entry.Detail, err = look.detail.encode(); err == nil {
			_, err = look.service.trail.Record(context.WithoutCancel(ctx), entry)
		}
		if err != nil {
			look.service.log.Error("the trail cannot be written", "action", entry.Action, "actor", entry.Actor, "broker", entry.Broker, "queue", entry.Queue, "request", entry.RequestID, "error", err)
			return report.Errorf(report.Internal,
				"The audit trail cannot be written, and nothing is shown unmasked without a record. Ask with `keepMasked: true`, or look at fletch's log and its database.")
		}
	}
	return nil
}

// viewUnder returns the view in which to show what these rules bind.
func (look *sight) viewUnder(ctx context.Context, bound mask.Rules) mask.View {
	if slices.ContainsFunc(bound, (*mask.Rule).Hashes) && slices.ContainsFunc(look.service.sites, func(at *site) bool { return look.mayGuessAt(ctx, at) }) {
		return look.view.Unhashed()
	}
	return look.view
}

// mayGuessAt reports whether the caller could have values of their choice hashed
// on a broker. One key serves every rule, so any hashed queue would do.
func (look *sight) mayGuessAt(ctx context.Context, at *site) bool {
	writable, hashing := at.queues(look.rights, policy.MessagesWrite), look.service.view(look.rights, at).Rules.Where((*mask.Rule).Hashes)
	if !writable.Any() || len(hashing) == 0 {
		return false
	}
	if slices.ContainsFunc(hashing, func(r *mask.Rule) bool { return r.Overlaps(writable) }) {
		return true
	}
	routes, err := at.routes(ctx)
	reached := routes.From(func(q broker.QueueRef) bool { return writable.Has(q.Name, q.Address) })
	return err != nil || slices.ContainsFunc(hashing, func(r *mask.Rule) bool { return slices.ContainsFunc(reached, r.Matches) })
}

func (at *site) routes(ctx context.Context) (broker.Routes, error) {
	reader, err := at.reader()
	if err != nil {
		return broker.Routes{}, err
	}
	return reader.Routes(ctx)
}

// blank returns a selector as the trail and a bulk action may keep it.
func (s *Service) blank(brokerName, text string) string { return s.rulesOn(brokerName).Blank(text) }

// rulesOn returns a broker's rules, and for a name that is no broker's all of them.
func (s *Service) rulesOn(brokerName string) mask.Rules {
	at := s.site(brokerName)
	return s.masks.All().Where(func(r *mask.Rule) bool { return at == nil || r.On(at.environment.Name, at.name) })
}

// shownFilter returns a queue's or divert's filter without values that are hidden from the caller.
func (s *Service) shownFilter(c policy.Caller, at *site, filter string) (*string, error) {
	if filter == "" {
		return nil, nil
	}
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	return new(s.view(rights, at).Binding().Blank(filter)), nil
}
