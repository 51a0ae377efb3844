package server

import (
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"fletch/config"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/store"
)

// quiet is a subscription that yields nothing by itself, so that a test can publish its states.
const quiet = "subscription { bulkActions { id } }"

// feedBench is the feeds of a real service that has no broker.
type feedBench struct {
	*feeds
	t       *testing.T
	service *ops.Service
}

// withFeeds runs a test on synctest's clock.
func withFeeds(t *testing.T, name string, test func(*testing.T, feedBench)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			db, err := store.Open(t.Context(), config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close() //nolint:errcheck // only a temporary file
			log := slog.New(slog.DiscardHandler)
			service, err := ops.New(t.Context(), config.Default(), db, log)
			if err != nil {
				t.Fatal(err)
			}
			s := New(service, config.Default(), log)
			defer s.CloseStreams()
			test(t, feedBench{s.feeds, t, service})
		})
	})
}

func (b feedBench) token(name, role string, until time.Time) policy.Caller {
	b.t.Helper()
	b.succeed(b.service.CreateToken(b.t.Context(), policy.Local("test"), name, until, []string{role}, gate.Options{}).Result)
	return policy.Caller{Subject: policy.TokenSubject(name)}
}

func (b feedBench) succeed(r gate.Result) {
	b.t.Helper()
	if r.Outcome != report.Succeeded {
		b.t.Fatalf("got %+v", r)
	}
}

func (b feedBench) subscribe(c policy.Caller, query string) *subscriber {
	b.t.Helper()
	operation, faults := b.engine.prepare(b.t.Context(), request{Query: query})
	if faults != nil {
		b.t.Fatal(faults)
	}
	s := &subscriber{caller: c, operation: operation, wake: func() {}}
	b.add(s)
	synctest.Wait()
	return s
}

func TestAFeedIsSharedByThoseWhoAskTheSameWithTheSameRights(t *testing.T) {
	for name, c := range map[string]struct {
		role, query string
		feeds       int
	}{
		"the same":         {"viewer", quiet, 1},
		"other rights":     {"reader", quiet, 2},
		"another document": {"viewer", "subscription { bulkActions { state } }", 2},
	} {
		withFeeds(t, name, func(t *testing.T, b feedBench) {
			first := b.subscribe(b.token("first", "viewer", time.Time{}), quiet)
			second := b.subscribe(b.token("second", c.role, time.Time{}), c.query)
			if b.count() != c.feeds {
				t.Errorf("%d feeds run, want %d", b.count(), c.feeds)
			}
			for i, s := range []*subscriber{first, second} {
				b.remove(s)
				if b.count() != 1-i {
					t.Errorf("%d feeds run after %d of 2 have left", b.count(), i+1)
				}
			}
		})
	}
}

func TestALatecomerGetsTheNewestStateOfWhatIsStillUnderWay(t *testing.T) {
	a1, b1 := stateOf("a1", ops.About{Topic: "a"}), stateOf("b1", ops.About{Topic: "b"})
	for name, c := range map[string]struct {
		then *state
		want string
	}{
		"changed":   {stateOf("a2", ops.About{Topic: "a"}), "b1 a2"},
		"ended":     {stateOf("a2", ops.About{Topic: "a", Last: true}), "b1"},
		"withdrawn": {stateOf("", ops.About{Topic: "a", Withdrawn: true}), "b1"},
	} {
		withFeeds(t, name, func(t *testing.T, b feedBench) {
			caller := b.token("panel", "viewer", time.Time{})
			first := b.subscribe(caller, quiet)
			for _, st := range []*state{a1, b1, c.then} {
				b.publish(first.feed, st)
			}
			if got, _ := received(b.subscribe(caller, quiet)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoStateReachesAMemberWhoseRightsHaveChanged(t *testing.T) {
	admin := policy.Local("test")
	for name, c := range map[string]struct {
		change func(feedBench) gate.Result
		ends   bool
	}{
		"revoked": {func(b feedBench) gate.Result {
			return b.service.RevokeToken(b.t.Context(), admin, "changes", gate.Options{})
		}, true},
		"granted more": {func(b feedBench) gate.Result {
			grant := policy.GrantEverywhere(policy.TokenSubject("changes"), "reader")
			return b.service.CreateGrant(b.t.Context(), admin, grant, gate.Options{}).Result
		}, false},
	} {
		withFeeds(t, name, func(t *testing.T, b feedBench) {
			changes := b.subscribe(b.token("changes", "viewer", time.Time{}), quiet)
			stays := b.subscribe(b.token("stays", "viewer", time.Time{}), quiet)
			b.succeed(c.change(b))
			b.publish(stays.feed, stateOf("secret", ops.About{}))
			if got, end := received(changes); got != "" || (end != nil) != c.ends {
				t.Errorf("they got %q and the ending %v", got, end)
			}
			if got, end := received(stays); got != "secret" || end != nil {
				t.Errorf("the other got %q and the ending %v", got, end)
			}
		})
	}
}

func TestAMemberWhoChangesFeedsMissesNoEnd(t *testing.T) {
	withFeeds(t, "granted more", func(t *testing.T, b feedBench) {
		moves := b.subscribe(b.token("moves", "viewer", time.Time{}), quiet)
		reader := b.subscribe(b.token("reader", "reader", time.Time{}), quiet)
		b.publish(moves.feed, stateOf("running", ops.About{Topic: "a"}))
		b.publish(reader.feed, stateOf("ended", ops.About{Topic: "a", Last: true}))
		b.publish(reader.feed, stateOf("unheard of", ops.About{Topic: "b", Last: true}))

		grant := policy.GrantEverywhere(moves.caller.Subject, "reader")
		b.succeed(b.service.CreateGrant(t.Context(), policy.Local("test"), grant, gate.Options{}).Result)
		time.Sleep(recheckInterval)
		synctest.Wait()
		if got, _ := received(moves); got != "ended" || b.count() != 1 {
			t.Errorf("got %q, with %d feeds", got, b.count())
		}
	})
}

func TestASilentFeedEndsWithItsMembersToken(t *testing.T) {
	withFeeds(t, "expired", func(t *testing.T, b feedBench) {
		s := b.subscribe(b.token("brief", "viewer", time.Now().Add(time.Minute)), quiet)
		time.Sleep(time.Minute - time.Millisecond)
		if _, end := received(s); end != nil {
			t.Fatalf("it ended early: %v", end)
		}
		time.Sleep(recheckInterval)
		synctest.Wait()
		_, end := received(s)
		if end == nil || end.errors[0].Extensions["code"] != report.Unauthenticated || b.count() != 0 {
			t.Errorf("the ending is %v, with %d feeds", end, b.count())
		}
	})
}
