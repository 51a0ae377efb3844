package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
	"fletch/graph"
)

// gateCase is one call of a mutation that would succeed.
type gateCase struct {
	// args returns the arguments, for the broker that the client is on.
	args func(c client) vars
	// queue and address are what the trail should name. Neither is set for a change of access, or of a whole broker.
	queue, address string
	wholeBroker    bool
	// state describes all that the call would change.
	state func() string
	// since is the first Artemis that can do it.
	since string
	// outcome is that of the call when it goes ahead, if not SUCCEEDED.
	outcome string
	// onlyStops is set for what needs no reason even in a guarded environment.
	onlyStops bool
}

func (g gateCase) onBroker() bool { return g.wholeBroker || g.queue != "" || g.address != "" }

// gateCases has a case for every mutation. The client is the admin of the server under test.
var gateCases = map[string]func(t *testing.T, c client) gateCase{
	"messageMove":       messageCase(true, ""),
	"messageCopy":       messageCase(true, "2.39.0"),
	"messageRetry":      messageCase(false, ""),
	"messageExpire":     messageCase(false, ""),
	"messageDeadLetter": messageCase(false, ""),
	"messageDelete":     messageCase(false, ""),
	"messageResend": func(t *testing.T, c client) gateCase {
		g := messageCase(false, "")(t, c)
		g.args = func(c client) vars { return merged(c.first(g.queue), vars{"edit": vars{"text": "b"}}) }
		return g
	},
	"messagePublish": func(t *testing.T, _ client) gateCase {
		queue := newQueue(t)
		return gateCase{
			args:    func(c client) vars { return vars{"input": vars{"broker": c.broker, "address": queue, "text": "a"}} },
			address: queue, state: queueState(t, queue),
		}
	},
	"messagesImport": func(t *testing.T, _ client) gateCase {
		queue := newQueue(t)
		return gateCase{
			args:  func(c client) vars { return merged(c.named(queue), vars{"lines": textLines("a")}) },
			queue: queue, address: queue, state: queueState(t, queue),
		}
	},
	"bulkMove":           bulkCase(vars{"target": nil}),
	"bulkRetry":          bulkCase(nil),
	"bulkExpire":         bulkCase(nil),
	"bulkDeadLetter":     bulkCase(nil),
	"bulkDelete":         bulkCase(nil),
	"bulkChangePriority": bulkCase(vars{"priority": 9}),
	"bulkDeliverNow": func(t *testing.T, _ client) gateCase {
		queue := newQueue(t, scheduled(message{}))
		return gateCase{args: func(c client) vars { return c.all(queue) }, queue: queue, address: queue, state: queueState(t, queue), outcome: "STARTED"}
	},
	"bulkPark": func(t *testing.T, c client) gateCase {
		g := bulkCase(nil)(t, c)
		g.since = "2.37.0"
		return g
	},
	"bulkTransfer":     transferCase,
	"binRestore":       binCase,
	"binRetry":         binCase,
	"binDelete":        binCase,
	"bulkActionPause":  steerCase(false),
	"bulkActionResume": steerCase(true),
	"bulkActionCancel": steerCase(false),
	"messageDeliverNow": func(t *testing.T, _ client) gateCase {
		queue := newQueue(t, scheduled(message{}))
		waiting := scheduledID(t, queue)
		return gateCase{args: func(c client) vars { return c.ref(queue, waiting) }, queue: queue, address: queue, state: queueState(t, queue)}
	},
	"groupReset": func(t *testing.T, _ client) gateCase {
		queue := newQueue(t, grouped("g"))
		hold(t, queue, 1)
		return gateCase{
			args:  func(c client) vars { return merged(c.named(queue), vars{"group": "g"}) },
			queue: queue, address: queue, state: func() string { return attribute(t, queue, "GroupCount") },
		}
	},
	"divertCreate":        divertCase(func(from, _ string) vars { return vars{"input": between(from, "DLQ", "COPIES")} }, ""),
	"divertUpdate":        divertCase(func(_, name string) vars { return vars{"name": name, "input": vars{"routingType": "PASS"}} }, "2.38.0"),
	"divertDelete":        divertCase(func(_, name string) vars { return vars{"name": name} }, ""),
	"transactionCommit":   transactionCase,
	"transactionRollback": transactionCase,
	"queueCreate": func(t *testing.T, _ client) gateCase {
		name := unique("new")
		return gateCase{
			args:  func(c client) vars { return vars{"input": vars{"broker": c.broker, "name": name}} },
			queue: name, address: name, state: queueState(t, name),
		}
	},
	"queueDelete": queueCase,
	"queuePause":  queueCase,
	"queueResume": func(t *testing.T, c client) gateCase {
		g := queueCase(t, c)
		onQueue(t, g.queue, "pause()", nil)
		return g
	},
	"consumerClose": func(t *testing.T, c client) gateCase {
		queue := newQueue(t)
		hold(t, queue, 0)
		args := c.closing(queue, 0)
		return gateCase{
			args:  func(c client) vars { return merged(c.named(queue), vars{"consumerId": args["consumerId"]}) },
			queue: queue, address: queue, state: func() string { return attribute(t, queue, "ConsumerCount") },
		}
	},
	"connectionClose": func(t *testing.T, c client) gateCase {
		queue := newQueue(t)
		hold(t, queue, 0)
		args := c.disconnecting(queue, 0)
		return gateCase{
			args:        func(c client) vars { return vars{"broker": c.broker, "connectionId": args["connectionId"]} },
			wholeBroker: true, state: func() string { return attribute(t, queue, "ConsumerCount") },
		}
	},
	"addressCreate": func(_ *testing.T, c client) gateCase {
		return addressCase(c, unique("address"), vars{"routingTypes": []string{"ANYCAST"}})
	},
	"addressDelete": func(t *testing.T, c client) gateCase { return addressCase(c, newAddress(t), nil) },
	"grantCreate": func(_ *testing.T, c client) gateCase {
		return accessCase(c, vars{"input": vars{"subject": "user:" + unique("user"), "role": "viewer"}})
	},
	"grantDelete": func(_ *testing.T, c client) gateCase {
		made := c.mutate("grantCreate", vars{"input": vars{"subject": "user:" + unique("user"), "role": "viewer"}}, "grant { id }")
		return accessCase(c, vars{"id": made.at("grant.id").text()})
	},
	"maskingRulePut": func(_ *testing.T, c client) gateCase { return accessCase(c, vars{"input": ruleElsewhere()}) },
	"maskingRuleDelete": func(_ *testing.T, c client) gateCase {
		rule := ruleElsewhere()
		c.mutate("maskingRulePut", vars{"input": rule}).succeeded()
		return accessCase(c, vars{"name": rule["name"]})
	},
	"tokenCreate": func(_ *testing.T, c client) gateCase { return accessCase(c, vars{"name": unique("token")}) },
	"tokenRevoke": func(t *testing.T, c client) gateCase { return accessCase(c, vars{"name": c.server.with(t).name}) },
}

// messageCase has a message that can be retried, expired and dead-lettered.
func messageCase(takesTarget bool, since string) func(*testing.T, client) gateCase {
	return func(t *testing.T, _ client) gateCase {
		other := newQueue(t)
		queue := queueWith(t, vars{"deadLetterAddress": other, "expiryAddress": other})
		origin := queueWith(t, vars{"deadLetterAddress": queue}, texts("a")...)
		deadLetterAll(t, origin)
		args := func(c client) vars { return c.first(queue) }
		if takesTarget {
			args = func(c client) vars { return merged(c.first(queue), to(other)) }
		}
		return gateCase{args: args, queue: queue, address: queue, state: queueState(t, queue, origin, other), since: since}
	}
}

// bulkCase is messageCase for all of the queue. A target among the arguments is filled in.
func bulkCase(more vars) func(*testing.T, client) gateCase {
	return func(t *testing.T, c client) gateCase {
		_, takesTarget := more["target"]
		g := messageCase(takesTarget, "")(t, c)
		args := merged(more, g.args(c))
		delete(args, "message")
		g.args, g.outcome = func(c client) vars { return merged(args, c.all(g.queue)) }, "STARTED"
		return g
	}
}

// steerCase has a paced action on each broker, which sends one batch and then waits for minutes.
func steerCase(paused bool) func(*testing.T, client) gateCase {
	return func(t *testing.T, c client) gateCase {
		if !canPace() {
			return gateCase{since: "2.37.0"}
		}
		queue := filled(t, 2000)
		ids := map[string]string{}
		for _, broker := range []string{open, guarded} {
			ids[broker] = c.start("bulkMove", c.on(broker).all(queue), to(newQueue(t)), pace(vars{"perSecond": 1, "batchSize": 500}))
			if c.awaitProgress(ids[broker], 500); paused {
				c.mutate("bulkActionPause", id(ids[broker])).succeeded()
			}
		}
		// As if these two had been made read-only since.
		for _, broker := range []string{frozen, lockedOne} {
			ids[broker] = unique("action")
			c.server.sql(t, fmt.Sprintf(`INSERT INTO bulk_actions (id, revision, broker, queue, state, unreported, record, plan)
				SELECT '%[1]s', 0, '%[2]s', queue, state, 0, json_set(record, '$.id', '%[1]s', '$.broker', '%[2]s', '$.environment', '%[3]s'), plan
				FROM bulk_actions WHERE id = '%[4]s'`, ids[broker], broker, environmentOf[broker], ids[open]))
		}
		return gateCase{
			args: func(c client) vars { return id(ids[c.broker]) }, queue: queue, address: queue, onlyStops: !paused,
			state: func() string {
				return queueState(t, queue)() + c.query(`query($queue: String) { bulkActions(filter: {queue: $queue}) { nodes { state } } }`, vars{"queue": queue}).String()
			},
		}
	}
}

func divertCase(argsFor func(from, existing string) vars, since string) func(*testing.T, client) gateCase {
	return func(t *testing.T, c client) gateCase {
		from := newQueue(t)
		args := argsFor(from, createDivert(t, from, "DLQ", false, ""))
		return gateCase{
			args: func(c client) vars { return merged(args, vars{"broker": c.broker}) }, wholeBroker: true, since: since,
			state: func() string { return c.queue(from, "address { diverts { "+divertFields+" } }").String() },
		}
	}
}

func transactionCase(t *testing.T, c client) gateCase {
	xid := prepare(t, localbroker.Branch{Address: newQueue(t), Sends: texts("a")})
	return gateCase{
		args: func(c client) vars { return c.transaction(xid) }, wholeBroker: true,
		state: func() string { return c.ofBroker("transaction(xid: " + asJSON(xid) + ") { xid }").String() },
	}
}

func queueCase(t *testing.T, _ client) gateCase {
	queue := newQueue(t)
	return gateCase{args: func(c client) vars { return c.named(queue) }, queue: queue, address: queue, state: queueState(t, queue)}
}

func addressCase(c client, name string, more vars) gateCase {
	return gateCase{
		args:    func(c client) vars { return merged(vars{"broker": c.broker, "name": name}, more) },
		address: name, state: func() string { return c.address(name, "name").String() },
	}
}

// ruleElsewhere is a rule that binds nobody on the brokers under test.
func ruleElsewhere() vars {
	return vars{"name": unique("rule"), "broker": "elsewhere", "queue": "*", "fields": []vars{inBody("card")}}
}

func accessCase(c client, args vars) gateCase {
	return gateCase{args: func(client) vars { return args }, state: func() string { return c.query("{ grants { id } tokens { name } maskingRules { name } }").String() }}
}

func queueState(t *testing.T, queues ...string) func() string {
	return func() (state string) {
		for _, queue := range queues {
			if exists(t, queue) {
				state += fmt.Sprintln(queue, attribute(t, queue, "MessageCount"), attribute(t, queue, "MessagesAdded"), attribute(t, queue, "Paused"),
					attribute(t, queue, "ScheduledCount"), attribute(t, queue, "FirstMessageAsJSON"))
			}
		}
		return state
	}
}

func TestEveryMutationGoesThroughTheGate(t *testing.T) {
	t.Parallel()
	f := startFletch(t, fourBrokers(overAMQP()))
	viewer := f.with(t, vars{"role": "reader"}, vars{"role": "auditor"})

	for _, field := range graph.Schema().Mutation.Fields {
		name := field.Name
		t.Run(name, func(t *testing.T) {
			if gateCases[name] == nil {
				t.Fatalf("add a case for %s to gateCases", name)
			}
			c := f.admin(t)
			viewer.t = t
			g := gateCases[name](t, c)
			if g.since != "" && !artemis.AtLeast(g.since) {
				t.Skip("needs Artemis " + g.since)
			}
			before := g.state()
			wantUnchanged := func(after string) {
				t.Helper()
				if now := g.state(); now != before {
					t.Fatalf("%s changed\n%s\nto\n%s", after, before, now)
				}
			}
			// wantEntry checks that a result's entry in the trail says who did what, where and why.
			wantEntry := func(by client, result value, reason any) {
				t.Helper()
				want := vars{
					"actor": "token:" + by.name, "action": name, "reason": reason, "outcome": result.at("outcome").raw, "errorCode": nil,
					"environment": nil, "broker": nil, "queue": orNil(g.queue), "address": orNil(g.address), "clientAddress": "127.0.0.1",
				}
				if result.has("error") {
					want["errorCode"] = result.at("error.code").raw
				}
				if g.onBroker() {
					want["environment"], want["broker"] = environmentOf[by.broker], by.broker
				}
				c.query(`query($id: ID!) { auditEntry(id: $id) { actor action environment broker queue address reason outcome errorCode clientAddress } }`,
					vars{"id": result.at("auditId").raw}).at("auditEntry").want("%s", want)
			}
			wantRefusal := func(by client, more vars, code string, mentions ...string) {
				t.Helper()
				wantEntry(by, by.mutate(name, merged(g.args(by), more)).refused(code, mentions...), more["reason"])
				wantUnchanged(code)
			}

			args := merged(g.args(c), because)
			nobody := client{t: t, server: f}
			answer := nobody.http(http.MethodPost, "/graphql", requestBody(mutation(name, args), []vars{args}))
			if parse(t, answer.body).wantError("UNAUTHENTICATED"); answer.status != http.StatusUnauthorized {
				t.Errorf("with no token the status is %d", answer.status)
			}
			wantUnchanged("no token")

			wantRefusal(viewer, because, "FORBIDDEN")
			viewer.mutate(name, merged(args, dryRun)).refused("FORBIDDEN").at("auditId").want(`null`)
			if g.onBroker() {
				wantRefusal(c.on(frozen), because, "READ_ONLY", `environment "archive"`, "readOnly")
				wantRefusal(c.on(lockedOne), because, "READ_ONLY", `Broker "locked-1"`, "readOnly")
				if !g.onlyStops {
					wantRefusal(c.on(guarded), nil, "REASON_REQUIRED")
				}
				c.mutate(name, merged(g.args(c.on(frozen)), dryRun)).refused("READ_ONLY")
			}

			mend := f.breakTrail(t, "1")
			result := c.mutate(name, args)
			mend()
			result.refused("INTERNAL", "trail").at("auditId").want(`null`)
			wantUnchanged("a failing trail")

			entries := c.trail(vars{"action": name}, "id").String()
			c.mutate(name, merged(g.args(c.on(guarded)), dryRun)).wantOutcome("PREVIEWED").at("auditId").want(`null`)
			wantUnchanged("a dry run")
			c.trail(vars{"action": name}, "id").want(entries)

			// So that none of the above can pass for want of a working case.
			wantEntry(c.on(guarded), c.mutate(name, merged(g.args(c.on(guarded)), because)).wantOutcome(cmp.Or(g.outcome, "SUCCEEDED")), because["reason"])
			eventually(t, "the write shows", func() bool { return g.state() != before })
			if g.outcome == "STARTED" {
				eventually(t, "the action has ended", func() bool { return len(c.trail(vars{"action": name, "outcome": "SUCCEEDED"}, "id").items()) == 1 })
			}
		})
	}
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func TestAbilitiesSayBeforehandWhatTheGateWillRefuseAndWhy(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a")...)
	const fields = "abilities { action allowed reasonRequired refusal { code message } }"
	summary := func(abilities value) string {
		var lines []string
		for _, a := range abilities.items() {
			line := a.at("action").text()
			if a.at("allowed").is("false") {
				line += "=" + a.at("refusal.code").text()
			} else if a.at("reasonRequired").is("true") {
				line += "+reason"
			}
			lines = append(lines, line)
		}
		return " " + strings.Join(lines, " ") + " "
	}
	ofQueue := func(c client) string { return summary(c.queue(queue, fields).at("abilities")) }
	deleter := shared.with(t, vars{"role": "reader"}, vars{"role": "messages.delete", "queue": queue})

	wantContains(t, ofQueue(admin(t)), " messageMove ", " messageDelete+reason ", " messagePublish ", " queuePause ", " queueDelete+reason ")
	wantContains(t, ofQueue(admin(t).on(guarded)), " messageMove+reason ", " queuePause+reason ")
	wantContains(t, ofQueue(admin(t).on(frozen)), " messageMove=READ_ONLY ", " queueResume=READ_ONLY ")
	wantContains(t, ofQueue(deleter), " messageMove=FORBIDDEN ", " messageDelete+reason ", " queueDelete=FORBIDDEN ")
	wantContains(t, summary(deleter.messages(queue, fields).at("0.abilities")), " messageExpire=FORBIDDEN ", " messageDelete+reason ")
	wantContains(t, summary(deleter.query(`{ broker(name: "open-1") { `+fields+` } }`).at("broker.abilities")), " queueCreate=FORBIDDEN ")
	wantContains(t, summary(admin(t).query(`{ broker(name: "locked-1") { `+fields+` } }`).at("broker.abilities")), " queueCreate=READ_ONLY ")
	wantContains(t, summary(deleter.query(`{ viewer { `+fields+` } }`).at("viewer.abilities")), " grantCreate=FORBIDDEN ")
	wantContains(t, summary(admin(t).query(`{ viewer { `+fields+` } }`).at("viewer.abilities")), " grantCreate ", " tokenRevoke ")

	foretold := admin(t).on(frozen).queue(queue, fields).at("abilities").where("action", "queuePause").at("refusal.message")
	admin(t).mutate("queuePause", admin(t).on(frozen).named(queue)).at("error.message").want(foretold.String())
}

func TestAnOutcomeThatCannotBeRecordedIsStillReported(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	mend := f.breakTrail(t, "NEW.intent_id <> 0")

	result := c.mutate("queuePause", c.named(queue)).succeeded()
	result.wantNotice("OUTCOME_NOT_RECORDED")
	c.trail(vars{"queue": queue}, "id outcome").want(`[{"id": %s, "outcome": "STARTED"}]`, result.at("auditId").text())
	mend()
	eventually(t, "the outcome is added", func() bool {
		return c.trail(vars{"queue": queue}, "outcome").at("*.outcome").is(`["SUCCEEDED", "STARTED"]`)
	})
}
