package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"fletch/audit"
	"fletch/broker"
	"fletch/config"
	"fletch/devtools/stubbroker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/store"
	"fletch/watch"
)

// The gate under test knows the stub under three names, all in a guarded environment.
const (
	openBroker     = "open"
	maskedBroker   = "masked"
	readOnlyBroker = "masked-and-read-only"
)

type fixture struct {
	*gate.Gate
	db     *store.DB
	policy *policy.Policy
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) fixture {
	ctx, cfg := t.Context(), stubbroker.Start(t)
	brokers := slices.Repeat(cfg.Environments[0].Brokers, 3)
	brokers[0].Name, brokers[1].Name, brokers[2].Name = openBroker, maskedBroker, readOnlyBroker
	brokers[2].ReadOnly = true
	cfg.Environments[0].Brokers, cfg.Environments[0].Guarded = brokers, true

	db, err := store.Open(ctx, config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	p, err := policy.Load(ctx, db, cfg.OIDC)
	check(t, err)
	card := policy.Field{Kind: policy.PropertyField, Path: "card", Method: policy.Redact}
	check(t, p.PutRule(ctx, policy.Rule{Name: "cards", Environment: "*", Broker: "masked*", Queue: "*", Fields: []policy.Field{card}}))
	for _, role := range []string{"viewer", "messages.write", "operator"} {
		_, err := p.CreateGrant(ctx, policy.GrantEverywhere(holderOf(role).Subject, role))
		check(t, err)
	}
	lease := db.NewLease(cfg.Bulk.Lease)
	check(t, lease.Renew(ctx))

	g, err := gate.New(ctx, cfg, p, audit.New(db, lease, func(audit.Entry) {}), &watch.Signal{}, slog.New(slog.DiscardHandler))
	check(t, err)
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	t.Cleanup(running.Wait)
	for _, b := range g.Brokers() {
		<-b.Poller.Polled()
	}
	return fixture{g, db, p}
}

func holderOf(role string) policy.Caller { return policy.Caller{Subject: "user:" + role} }

// outcomes takes those of the trail's entries after the first so many.
func (f fixture) outcomes(t *testing.T, after int) (outcomes []report.Outcome) {
	t.Helper()
	check(t, f.db.Select(t.Context(), &outcomes, "SELECT outcome FROM audit_entries ORDER BY id"))
	return outcomes[after:]
}

// request is one that passes every check, and then acts.
func request(act gate.Act) gate.Request {
	return gate.Request{
		Action:  gate.Action{Name: "messageMove", Permission: policy.MessagesWrite, TakesOut: true},
		Options: gate.Options{Reason: "a test"},
		Target:  gate.OnQueue(openBroker, stubbroker.Queue, ""),
		Prepare: func(context.Context, *gate.Write) (gate.Act, error) { return act, nil },
	}
}

func refusing(code report.Code) func(*gate.Write) error {
	return func(*gate.Write) error { return report.Errorf(code, "The use case refuses.") }
}

// The request begins with every fault, and each step mends the one that was reported.
func TestTheFirstFaultIsTheSameForAWriteItsDryRunItsAbilityAndItsNextBatch(t *testing.T) {
	f, acts := newFixture(t), 0
	sound := request(func(context.Context, *broker.Writer) error {
		acts++
		return nil
	})
	caller, r := holderOf("nothing"), sound
	r.Target = gate.OnQueue(readOnlyBroker, stubbroker.Queue, "")
	r.Action.AlsoNeeds, r.Action.Since = policy.MessagesDelete, broker.Version{99}
	r.Input, r.Feasible, r.Reason = refusing(report.InvalidInput), refusing(report.Conflict), ""
	r.Prepare = func(_ context.Context, w *gate.Write) (gate.Act, error) {
		return nil, refusing(report.WouldLoseMessages)(w)
	}

	codeOf := func(refusal *report.Error) report.Code {
		if refusal == nil {
			return ""
		}
		return refusal.Code
	}
	steps := []struct {
		code report.Code
		mend func()
	}{
		{report.NotFound, func() { caller = holderOf("viewer") }},
		{report.Forbidden, func() { caller = holderOf("messages.write") }},
		{report.ReadOnly, func() { r.Target = gate.OnQueue(maskedBroker, stubbroker.Queue, "") }},
		{report.Forbidden, func() { caller = holderOf("operator") }},
		{report.InvalidInput, func() { r.Input = nil }},
		{report.Masked, func() { r.Target = sound.Target }},
		{report.Unsupported, func() { r.Action.Since = broker.Version{} }},
		{report.Conflict, func() { r.Feasible = nil }},
		{report.WouldLoseMessages, func() { r.Prepare = sound.Prepare }},
		{report.ReasonRequired, func() { r.Reason = sound.Reason }},
	}
	for i, step := range steps {
		inDryRun, beforehand := step.code, step.code
		switch step.code {
		case report.ReasonRequired:
			inDryRun, beforehand = "", ""
		case report.WouldLoseMessages: // it takes a look at the broker
			beforehand = ""
		}
		rights, err := f.policy.Rights(caller)
		check(t, err)
		dry := r
		dry.DryRun = true
		_, _, next := f.Continue(caller, 1, r)
		got := []report.Code{
			codeOf(f.Write(t.Context(), caller, r).Error), codeOf(f.Write(t.Context(), caller, dry).Error),
			codeOf(f.Ability(rights, r).Refusal), codeOf(report.Coded(next)),
		}
		if want := []report.Code{step.code, inDryRun, beforehand, beforehand}; !slices.Equal(got, want) {
			t.Fatalf("step %d gives %q, want %q", i, got, want)
		}
		if outcomes := f.outcomes(t, i); acts > 0 || !slices.Equal(outcomes, []report.Outcome{report.Refused}) {
			t.Fatalf("step %d acted %d times, and added %v to the trail", i, acts, outcomes)
		}
		step.mend()
	}
	if result := f.Write(t.Context(), caller, r); result.Outcome != report.Succeeded || acts != 1 {
		t.Errorf("with no fault it acted %d times, and gave %+v", acts, result)
	}
}

func TestTheIntentIsRecordedBeforeTheActAndTheErrorDecidesTheOutcome(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		err  error
		want report.Outcome
	}{
		{nil, report.Succeeded},
		{report.Errorf(report.NoAnswer, "It may have arrived."), report.Unknown},
		{fmt.Errorf("%w: %w", broker.ErrFailed, report.Errorf(report.BrokerRefused, "It threw.")), report.Failed},
		{errors.New("a fault in fletch"), report.Failed},
		{report.Errorf(report.BrokerBusy, "Nothing was sent."), report.Refused},
	} {
		earlier := len(f.outcomes(t, 0))
		var during []report.Outcome
		result := f.Write(t.Context(), holderOf("operator"), request(func(context.Context, *broker.Writer) error {
			during = f.outcomes(t, earlier)
			return c.err
		}))
		after := f.outcomes(t, earlier)
		if result.Outcome != c.want || len(during) != 1 || !slices.Equal(after, []report.Outcome{report.Started, c.want}) {
			t.Errorf("%v gives %s; the trail had %v, then %v", c.err, result.Outcome, during, after)
		}
	}
}

func TestAnActThatPanicsLeavesNoIntentOpen(t *testing.T) {
	f := newFixture(t)
	defer func() {
		if cause, got := recover(), f.outcomes(t, 0); cause == nil || !slices.Equal(got, []report.Outcome{report.Started, report.Unknown}) {
			t.Errorf("the panic is %v, and the trail has %v", cause, got)
		}
	}()
	f.Write(t.Context(), holderOf("operator"), request(func(context.Context, *broker.Writer) error { panic("a fault") }))
}

func TestNoConnectionIsHandedOutWithoutARecord(t *testing.T) {
	f := newFixture(t)
	r := request(func(context.Context, *broker.Writer) error {
		t.Error("it acted")
		return nil
	})
	if _, conn, err := f.Continue(holderOf("operator"), 0, r); conn != nil || err == nil {
		t.Error("a write with no intent continues")
	}
	check(t, f.db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec("CREATE TRIGGER broken BEFORE INSERT ON audit_entries BEGIN SELECT RAISE(FAIL, 'disk I/O error'); END")
		return err
	}))
	if result := f.Write(t.Context(), holderOf("operator"), r); result.Outcome != report.Refused || result.Error.Code != report.Internal {
		t.Errorf("got %+v", result)
	}
}
