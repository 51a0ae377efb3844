package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"fletch/graph"
)

const abilityFields = "abilities { action allowed reasonRequired refusal { code message } notices { code message } }"

// onlyInAbilities is the notices that stand in for what a dry run finds out.
var onlyInAbilities = []string{"MAY_WITHHOLD", "REQUEUE_MASKED", "ONLY_KEEP_ORIGINAL"}

// onAnyAddress is the abilities of a broker that are about any address, and so cannot name the one in a dry run.
var onAnyAddress = []string{"queueCreate", "addressCreate", "addressDelete"}

func TestEveryAbilityIsWhatTheDryRunSaysForEveryRole(t *testing.T) {
	anyVersion(t)
	f := startFletch(t, fourBrokers(overAMQP()))
	callers := map[string]client{
		"writer":   f.with(t, vars{"role": "reader"}, vars{"role": "messages.write"}),
		"unmasked": f.admin(t).seeing("*"),
	}
	for _, role := range []string{"viewer", "reader", "operator", "auditor", "admin"} {
		callers[role] = f.with(t, vars{"role": role})
	}

	for _, field := range graph.Schema().Mutation.Fields {
		name := field.Name
		t.Run(name, func(t *testing.T) {
			c := f.admin(t)
			g := gateCases[name](t, c)
			if g.since != "" && !artemis.AtLeast(g.since) {
				t.Skip("needs Artemis " + g.since)
			}
			argsOn := map[string]vars{open: g.args(c)}
			if g.onBroker() {
				for broker := range environmentOf {
					argsOn[broker] = g.args(c.on(broker))
				}
			}
			compareAll := func(masking string) (allowed int) {
				for role, caller := range callers {
					for broker, args := range argsOn {
						caller.t, caller.broker = t, broker
						call := abilityCall{caller, name, g, args, fmt.Sprintf("%s on %s, %s", role, broker, masking)}
						if name == "messageResend" && role == "writer" {
							call = call.keepingOriginal()
						}
						if call.compare() {
							allowed++
						}
					}
				}
				return allowed
			}
			withNoRule := compareAll("with no rule")
			c.rule("cards", "*", inBody("card"), inProperty("_AMQ_GROUP_ID"))
			defer c.mutate("maskingRuleDelete", vars{"name": "cards"})
			if underRule := compareAll("under a rule"); withNoRule == 0 || underRule == 0 {
				t.Errorf("it was allowed %d times with no rule, and %d under one", withNoRule, underRule)
			}
		})
	}
}

// abilityCall is one mutation as one caller would send it.
type abilityCall struct {
	client
	mutation string
	gateCase gateCase
	args     vars
	label    string
}

// keepingOriginal is the resend that is left to someone who may not delete. The ability says so.
func (c abilityCall) keepingOriginal() abilityCall {
	for _, ability := range c.abilities() {
		if ability.at("allowed").is("true") {
			ability.wantNotice("ONLY_KEEP_ORIGINAL")
			c.mutate(c.mutation, merged(c.args, dryRun)).refused("FORBIDDEN", "keepOriginal")
		}
	}
	c.args = merged(c.args, vars{"edit": vars{"keepOriginal": true}})
	return c
}

// compare holds each ability for the call to its dry run, and reports whether that was allowed.
func (c abilityCall) compare() (allowed bool) {
	result := c.mutate(c.mutation, merged(c.args, dryRun))
	allowed = result.at("outcome").text() == "PREVIEWED"
	abilities := c.abilities()
	if len(abilities) == 0 && (allowed || result.at("error.code").text() != "NOT_FOUND") {
		c.t.Errorf("%s: there is no ability, and the dry run gives %s", c.label, result)
	}
	for _, ability := range abilities {
		if !agrees(ability, result) {
			c.t.Errorf("%s: the ability is %s, and the dry run gives %s", c.label, ability, result)
		}
	}
	if allowed && len(abilities) > 0 && abilities[0].at("reasonRequired").is("true") {
		c.mutate(c.mutation, c.args).refused("REASON_REQUIRED")
	}
	return allowed
}

func agrees(ability, dryRun value) bool {
	if dryRun.has("error") {
		sameWords := func() bool {
			return slices.Contains(onAnyAddress, ability.at("action").text()) || ability.at("refusal.message").text() == dryRun.at("error.message").text()
		}
		return ability.at("allowed").is("false") && ability.at("refusal.code").text() == dryRun.at("error.code").text() && sameWords()
	}
	given := slices.Concat(dryRun.at("notices.*.code").texts(), onlyInAbilities)
	notGiven := func(code string) bool { return !slices.Contains(given, code) }
	return ability.at("allowed").is("true") && !slices.ContainsFunc(ability.at("notices.*.code").texts(), notGiven)
}

// abilities returns those for the call, from each object that has one and that the caller can see.
func (c abilityCall) abilities() []value {
	queue := cmp.Or(c.gateCase.queue, c.gateCase.address)
	var document string
	switch message, onMessage := c.args["message"].(vars); {
	case !c.gateCase.onBroker():
		document = "{ viewer { " + abilityFields + " } }"
	case c.gateCase.wholeBroker || slices.Contains(onAnyAddress, c.mutation):
		document = fmt.Sprintf("{ broker(name: %q) { %s } }", c.broker, abilityFields)
	case strings.HasPrefix(c.mutation, "bin"):
		document = fmt.Sprintf("{ bin(id: %q) { %s } }", c.args["id"], abilityFields)
	case c.args["id"] != nil:
		document = fmt.Sprintf("{ bulkAction(id: %q) { %s } }", c.args["id"], abilityFields)
	case onMessage:
		document = c.queueDocument(queue, fmt.Sprintf("%s message(messageId: %q) { %[1]s }", abilityFields, message["messageId"]))
	default:
		document = c.queueDocument(queue, abilityFields)
	}
	return abilitiesIn(c.send(document), c.mutation)
}

// abilitiesIn finds those for an action at any depth of a response.
func abilitiesIn(v value, action string) (found []value) {
	object, _ := v.raw.(map[string]any)
	for key := range object {
		if key != "abilities" {
			found = append(found, abilitiesIn(v.at(key), action)...)
			continue
		}
		for _, ability := range v.at(key).items() {
			if ability.at("action").text() == action {
				found = append(found, ability)
			}
		}
	}
	return found
}
