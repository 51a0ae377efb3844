package policy

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestRightsDecideAsCasbinDoes(t *testing.T) {
	patterns := rapid.SampledFrom([]string{"*", "#", "a", "a.#", "a*", "*.b", "b"})
	names := rapid.SampledFrom([]string{"a", "a.b", "ab", "b", "c.b"})
	subjects := rapid.SampledFrom([]string{"user:dana", "group:oncall", "token:panel"})

	rapid.Check(t, func(t *rapid.T) {
		grants := make([]Grant, rapid.IntRange(0, 6).Draw(t, "grants"))
		for i := range grants {
			grants[i] = Grant{
				ID: int64(i + 1), Subject: subjects.Draw(t, "subject"), Role: rapid.SampledFrom(grantable()).Draw(t, "role"),
				Environment: patterns.Draw(t, "environment"), Broker: patterns.Draw(t, "broker"), Queue: patterns.Draw(t, "queue"),
			}
		}
		e, err := newEnforcer(grants)
		if err != nil {
			t.Fatal(err)
		}
		subject := subjects.Draw(t, "caller")
		rights := newRights(e.grantsOf([]string{subject}), time.Now())

		at := Place{names.Draw(t, "in"), names.Draw(t, "on"), names.Draw(t, "name"), names.Draw(t, "address")}
		for _, p := range permissions {
			if p == AccessManage {
				continue // never asked for at a place
			}
			want, err := e.casbin.Enforce(subject, string(p), at.Environment, at.Broker, at.Queue, at.Address)
			if err != nil {
				t.Fatal(err)
			}
			if rights.Allows(p, at) != want || rights.On(p, at.Environment, at.Broker).Has(at.Queue, at.Address) != want ||
				rights.Index(p, at.Environment, at.Broker).Has(at.Queue, at.Address) != want {
				t.Fatalf("%s at %+v: Casbin says %v, and Rights does not", p, at, want)
			}
		}
	})
}

func TestEachRoleHoldsItsPermissionsAndNoneReadsUnmasked(t *testing.T) {
	operator := []Permission{BrokerView, MessagesRead, MessagesWrite, MessagesDelete, QueuesWrite, DivertsWrite, TransactionsWrite}
	want := map[string][]Permission{
		"viewer":   {BrokerView},
		"reader":   {BrokerView, MessagesRead},
		"operator": operator,
		"auditor":  {AuditRead},
		"admin":    append(slices.Clone(operator), AuditRead, AccessManage),
	}
	e, err := newEnforcer(nil)
	if err != nil {
		t.Fatal(err)
	}
	for role := range roles {
		if got, err := e.permissionsOf(role); err != nil || !slices.Equal(got, want[role]) {
			t.Errorf("%s holds %v (%v), want %v", role, got, err, want[role])
		}
	}
}

func TestAGroupsGrantsReachItsMembersAndNobodyElse(t *testing.T) {
	g := GrantEverywhere("group:oncall", "viewer")
	e, err := newEnforcer([]Grant{g})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		caller Caller
		want   int
	}{
		{Caller{Subject: "user:dana", Groups: []string{"oncall"}}, 1},
		{Caller{Subject: "user:oncall"}, 0},
		{Caller{}, 0},
	} {
		if got := e.grantsOf(test.caller.subjects()); len(got) != test.want {
			t.Errorf("%+v has the grants %v, want %d", test.caller, got, test.want)
		}
	}
}
