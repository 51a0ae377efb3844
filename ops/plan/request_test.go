package plan_test

import (
	"testing"

	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/plan"
	"fletch/policy"
)

// Stored keys never expire, so a request must keep the fingerprint that the
// release of database format 5 gave it. These values are that release's, and are never changed.
func TestARequestKeepsTheFingerprintThatItWasStoredWith(t *testing.T) {
	cards := mask.Rules{mask.Compile(policy.Rule{
		Name: "cards", Environment: "*", Broker: "*", Queue: "*",
		Fields: []policy.Field{{Kind: policy.PropertyField, Path: "card", Method: policy.Redact}},
	})}
	for name, c := range map[string]struct {
		request plan.Request
		want    string
	}{
		"a retry of all": {
			plan.Request{Kind: bulk.Retry, Match: plan.Match{All: true}},
			"9888acf38d09870e39143f78525a252deb021f067a036e13b2cdaab9e814f45b",
		},
		"a move with every option": {
			plan.Request{
				Kind: bulk.Move, Target: new("parked"),
				Match: plan.Match{Selector: new("amount < 5 AND city = 'Köln'"), OriginalAddress: new("orders")},
				Options: plan.Options{
					Limit: new(int64(10)), ExpectAtMost: new(int64(20)), Pace: &plan.Pace{PerSecond: new(3), BatchSize: new(4)},
				},
			},
			"f0f9af928bae4152d88bd9c54b416f2f400b434e432743d79f9247e0981cce28",
		},
		"a requeue": {
			plan.Request{Kind: bulk.ChangePriority, Match: plan.Match{All: true}, Priority: new(9), Requeue: true},
			"ef76af2e7714344ab4f9040842d2245bec21766a6cf2daa2ed08caa9476c821b",
		},
		"a hidden value": {
			plan.Request{Kind: bulk.Delete, Match: plan.Match{Selector: new("card = '4111'")}, Options: plan.Options{Pace: &plan.Pace{}}},
			"aed1c96b35255bacd4eeceae9fe3628c1cd2d08a93c02f3be1154b5378f5d65c",
		},
	} {
		c.request.Match.Broker, c.request.Match.Queue, c.request.Options.IdempotencyKey = "default", "DLQ", new("key-1")
		if got := c.request.NewAction(policy.Caller{Subject: "user:ann"}, "", cards).Fingerprint; got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
