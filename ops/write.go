package ops

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"fletch/audit"
	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

// refreshTimeout bounds the reading, after a write, of the queues that it changed.
const refreshTimeout = 2 * time.Second

// errRepeated ends the checks of a request that has been made, and recorded, before.
var errRepeated = errors.New("the request is a repeat")

// WriteOptions is what every mutation takes.
type WriteOptions struct {
	Reason string
	// DryRun goes through the checks, and then changes and records nothing.
	DryRun bool
}

// Result is how a write ended.
type Result struct {
	Outcome report.Outcome
	// Error is set for Refused, Failed and Unknown.
	Error   *report.Error
	Notices []report.Notice
	// AuditID is the write's last entry in the trail, or 0.
	AuditID int64
}

// request is a write as its use case describes it to the gate.
type request struct {
	action action
	WriteOptions
	// target is nil for a change of access.
	target *target
	// detail goes into the trail. It never holds a body or a property's value.
	detail detail
	// bulkActionID is the bulk action that the write starts or steers.
	bulkActionID string
	// background is set when the act only starts the work, whose outcome reaches the trail later.
	background bool
	// refusal, if set, is the answer: the request names something that is not there.
	refusal error
	// input, if set, checks the arguments without asking a broker.
	input func(*write) error
	// prepare makes the checks that ask the broker, and returns the act itself.
	prepare func(context.Context, *write) (act, error)
}

// target is where on a broker a write happens, as the caller named it.
type target struct {
	broker, queue, address string
	// existing is set when the write is to a queue that must exist. Otherwise the
	// permission is needed on the address, and the queue is only for the trail.
	existing bool
}

func onQueue(brokerName, queue string) *target {
	return &target{broker: brokerName, queue: queue, existing: true}
}

// onBroker is for what is about no one queue, and so needs a grant on all.
func onBroker(brokerName string) *target { return &target{broker: brokerName} }

func onAddress(brokerName, address, newQueue string) *target {
	return &target{broker: brokerName, queue: newQueue, address: address}
}

// act makes a change, once. The Writer is nil for a change of access.
type act func(context.Context, *broker.Writer) error

// write is one request on its way through the gate.
type write struct {
	request
	caller policy.Caller
	rights *policy.Rights
	site   *site
	place  policy.Place
	// view is set by the time of input, if there is a site.
	view mask.View
	// rules names the masking rules that are involved, and covering is those over what the write sends elsewhere.
	rules    []string
	covering mask.Rules
	// reader and queue are set by the time of prepare, where the target has them.
	reader  *broker.Reader
	queue   broker.Queue
	notices []report.Notice
	// touched names the queues, beside the target's, that the act changes.
	touched []string
	// bounded is set once a destination has been found whose address can be full.
	bounded bool
	// intent is the trail's entry for the write, once there is one.
	intent int64
}

// notify adds each notice that is not there yet.
func (w *write) notify(notices ...report.Notice) {
	for _, notice := range notices {
		if !slices.Contains(w.notices, notice) {
			w.notices = append(w.notices, notice)
		}
	}
}

func (w *write) involve(rules ...string) {
	w.rules = slices.Compact(slices.Sorted(slices.Values(append(w.rules, rules...))))
}

// write is the write gate, which every change passes, a bulk action at its start. No record, no action.
func (s *Service) write(ctx context.Context, c policy.Caller, r request) Result {
	w := &write{request: r, caller: c}
	if w.detail == nil {
		w.detail = detail{}
	}
	do, err := s.check(ctx, w)
	// From here on a caller who leaves cuts nothing short.
	ctx = context.WithoutCancel(ctx)
	if errors.Is(err, errRepeated) {
		return Result{Outcome: report.Started, Notices: w.notices, AuditID: w.intent}
	}
	if r.DryRun && err == nil {
		return Result{Outcome: report.Previewed, Notices: w.notices}
	}
	if err == nil {
		err = w.checkReason()
	}
	if err != nil {
		result := Result{Outcome: report.Refused, Error: s.coded(w, broker.NotSent(err))}
		// A socket outlives its token, whose holder must not fill the trail.
		if !r.DryRun && result.Error.Code != report.Unauthenticated {
			result.AuditID, _ = s.record(ctx, w, result)
		}
		return result
	}

	var recorded bool
	if w.intent, recorded = s.record(ctx, w, Result{Outcome: report.Started}); !recorded {
		return Result{Outcome: report.Refused, Error: report.Errorf(report.Internal,
			"The audit trail cannot be written, and nothing is changed without a record. Look at fletch's log and its database, then try again.")}
	}
	result := s.act(ctx, w, do)
	if result.Outcome == report.Started {
		return result
	}
	if result.AuditID, recorded = s.record(ctx, w, result); !recorded {
		result.AuditID = w.intent
		result.Notices = append(result.Notices, report.Warnf("OUTCOME_NOT_RECORDED",
			"The trail has this write's intent, and fletch goes on trying to add its outcome. Note that yourself, and look at fletch's database."))
	}
	return result
}

// check runs the gate's checks in their order: permission, read-only, input, masking,
// what the broker can do, and whether messages would be lost.
func (s *Service) check(ctx context.Context, w *write) (act, error) {
	s.name(w)
	var err error
	if w.rights, err = s.policy.Rights(w.caller); err != nil {
		return nil, err
	}
	if w.refusal != nil {
		return nil, w.refusal
	}
	missing := w.locate(ctx)
	permitted := w.rights.Allows(w.action.permission, w.place)
	if w.target != nil && (w.site == nil || !permitted) {
		if hidden := w.hidden(); hidden != nil {
			return nil, hidden
		}
	}
	if refusal := w.action.admit(permitted, w.site, w.place); refusal != nil {
		return nil, refusal
	}
	if w.site != nil {
		w.view = s.view(w.rights, w.site)
	}
	if w.input != nil {
		if err := w.input(w); err != nil {
			return nil, err
		}
	}
	if bound, refusal := w.action.masking(w.view, broker.QueueRef{Name: w.place.Queue, Address: w.place.Address}); refusal != nil {
		w.involve(bound.Names()...)
		return nil, refusal
	}
	if refusal := w.action.supported(w.site); refusal != nil {
		return nil, refusal
	}
	if missing != nil {
		return nil, missing
	}
	return w.prepare(ctx, w)
}

// name fills in the place of a write as far as the request tells it.
func (s *Service) name(w *write) {
	if w.target == nil {
		return
	}
	w.place = policy.Place{Broker: w.target.broker, Address: w.target.address}
	if w.target.existing {
		w.place.Queue = w.target.queue
	}
	if w.site = s.site(w.target.broker); w.site != nil {
		w.place.Environment, w.reader = w.site.environment.Name, w.site.conn.Reader
	}
}

// locate reads the queue of a write before anything is checked, since a grant
// can name it by its address. An error in that waits for the permission.
func (w *write) locate(ctx context.Context) error {
	if w.target == nil || !w.target.existing || w.action.stored || !w.reachesBroker() {
		return nil
	}
	sample, err := w.site.poller.Read(ctx, w.target.queue)
	if err != nil {
		sample = w.site.poller.Sample(w.target.queue)
	}
	if sample != nil {
		w.queue, w.place.Address = sample.Queue, sample.Address
	}
	return err
}

func (w *write) reachesBroker() bool {
	return w.site != nil && (w.site.queues(w.rights, policy.BrokerView).Any() || w.site.queues(w.rights, w.action.permission).Any())
}

// hidden answers for a place that the caller may not view as if it did not exist.
func (w *write) hidden() *report.Error {
	switch {
	case !w.reachesBroker():
		return noBroker(w.target.broker)
	case w.target.existing && !w.rights.Allows(policy.BrokerView, w.place):
		return broker.NoQueue(w.target.broker, w.target.queue)
	}
	// For an address the answer is Forbidden, whether or not there is one.
	return nil
}

func (w *write) checkReason() error {
	switch {
	case len(w.Reason) > audit.LongestText:
		return invalid("reason", "The reason has %d bytes, and the trail keeps %d. Shorten it.", len(w.Reason), audit.LongestText)
	case !isBlank(w.Reason) || !w.action.needsReason(w.site):
		return nil
	case w.action.alwaysNeedsReason:
		return report.Errorf(report.ReasonRequired, "%s cannot be undone, so it needs a reason for the trail. Give one in `reason`.", w.action.name).On("reason")
	}
	return report.Errorf(report.ReasonRequired, "The environment %q is guarded, so every write needs a reason for the trail. Give one in `reason`.", w.site.environment.Name).On("reason")
}

// isBlank reports whether a person would see nothing in the text.
func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}

func (s *Service) act(ctx context.Context, w *write, do act) Result {
	var writer *broker.Writer
	if w.site != nil {
		writer = w.site.conn.Writer
	}
	returned := false
	defer func() {
		if !returned { // a panic, which leaves no intent open
			s.record(ctx, w, Result{Outcome: report.Unknown, Error: report.Unexpected(w.caller.RequestID)})
		}
	}()
	err := do(ctx, writer)
	switch returned = true; {
	case err == nil && w.background:
		return Result{Outcome: report.Started, Notices: w.notices, AuditID: w.intent}
	case err == nil:
		w.refresh(ctx)
		return Result{Outcome: report.Succeeded, Notices: w.notices}
	case report.Is(err, report.NoAnswer):
		return Result{Outcome: report.Unknown, Error: s.coded(w, err), Notices: w.notices}
	case errors.Is(err, broker.ErrFailed), report.Coded(err) == nil:
		return Result{Outcome: report.Failed, Error: s.coded(w, err)}
	}
	return Result{Outcome: report.Refused, Error: s.coded(w, err)}
}

// refresh makes the next read of a changed queue show the change.
func (w *write) refresh(ctx context.Context) {
	if w.site == nil || w.bulkActionID != "" {
		return
	}
	if w.target.queue != "" {
		w.touched = append([]string{w.target.queue}, w.touched...)
	}
	w.site.refresh(ctx, w.touched)
}

func (at *site) refresh(ctx context.Context, queues []string) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	at.poller.Refresh(ctx, queues)
}

// coded returns an error that is fit to show, and logs one that is not.
func (s *Service) coded(w *write, err error) *report.Error {
	if coded := report.Coded(err); coded != nil {
		return &report.Error{Code: coded.Code, Message: policy.HideSecrets(audit.Clip(coded.Message)), Field: coded.Field}
	}
	if errors.Is(err, context.Canceled) {
		return report.Errorf(report.Internal, "The caller left before the checks had ended.")
	}
	s.log.Error("a write failed", "action", w.action.name, "request", w.caller.RequestID, "error", err)
	return report.Unexpected(w.caller.RequestID)
}
