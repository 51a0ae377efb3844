package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"fletch/devtools/faultproxy"
)

func TestAMaskedCallerCannotTakeCoveredMessagesOutAndIsToldBeforehand(t *testing.T) {
	t.Parallel()
	target := newQueue(t)
	covered := queueWith(t, vars{"deadLetterAddress": target, "expiryAddress": target}, from(carded("1"), target, target), carded("2"), carded("3"))
	dead := queueWith(t, vars{"deadLetterAddress": target, "expiryAddress": target}, from(carded("4"), covered, covered))
	c := ownServer(t)
	c.rule("cards", covered, inProperty("card"))
	c.rule("also", target, inProperty("card"))
	const abilities = "abilities { action refusal { code } " + notices + " }"

	for _, queue := range []string{covered, dead} {
		for name, more := range map[string]vars{"Move": to(target), "Copy": to(target), "Retry": nil, "Expire": nil, "DeadLetter": nil} {
			if name == "Copy" && !artemis.AtLeast("2.39.0") {
				continue
			}
			c.mutate("message"+name, merged(c.first(queue), more)).refused("MASKED", "masking rule", unmasked)
			c.messages(queue, abilities).at("0.abilities").where("action", "message"+name).at("refusal.code").want(`"MASKED"`)
			if name != "Copy" {
				c.bulk("bulk"+name, c.all(queue), more).refused("MASKED", `"cards"`)
			}
		}
		c.bulk("bulkChangePriority", c.all(queue), vars{"priority": 9, "requeue": true}).refused("MASKED")
	}
	foretold := c.queue(covered, abilities).at("abilities")
	foretold.where("action", "bulkMove").at("refusal.code").want(`"MASKED"`)
	foretold.where("action", "bulkChangePriority").wantNotice("REQUEUE_MASKED")
	c.queue(dead, abilities).at("abilities").where("action", "bulkRetry").wantNotice("MAY_WITHHOLD", `"cards"`)
	c.trail(vars{"rule": "cards", "action": "messageMove"}, "errorCode").at("*.errorCode").want(`["MASKED", "MASKED"]`)
	wantDepth(t, target, 0)

	c.finish("bulkChangePriority", c.all(covered), vars{"priority": 9}).wantCounts(3, 0)
	c.mutate("messagePublish", vars{"input": vars{"broker": open, "address": covered, "text": "a"}}).succeeded()
	c.mutate("messageDelete", merged(c.first(covered), because)).succeeded()
	c.bulk("bulkDelete", c.all(covered), dryRun).wantNotice("DELETES_MASKED", `"cards"`)
	c.finish("bulkDelete", c.all(dead)).wantCounts(1, 0)
}

func TestWhileAnyRuleBindsThemACallerCannotChangeWhereMessagesFlow(t *testing.T) {
	anyVersion(t)
	source, prefix := newQueue(t), unique("pay")
	divert := createDivert(t, source, "DLQ", false, "card = '4111' AND region = 'eu'")
	c := ownServer(t)
	c.maskCards(prefix + ".*.cards")

	for name, args := range map[string]vars{
		"divertCreate": {"broker": open, "input": between(source, "DLQ", "COPIES")},
		"divertUpdate": {"broker": open, "name": divert, "input": vars{"routingType": "PASS"}},
		"queueCreate":  {"input": vars{"broker": open, "name": unique("new")}},
	} {
		for _, masked := range []client{c, c.seeing(prefix + ".eu.cards")} {
			masked.mutate(name, args).refused("MASKED", `"cards"`)
			masked.ofBroker("abilities { action refusal { code } }").at("abilities").where("action", name).at("refusal.code").want(`"MASKED"`)
		}
		if name != "divertUpdate" || artemis.AtLeast("2.38.0") {
			c.seeing(prefix+".#").mutate(name, merged(args, dryRun)).wantOutcome("PREVIEWED")
		}
	}
	filter := "divert(name: " + asJSON(divert) + ") { filter }"
	c.ofBroker(filter).at("divert.filter").want(`"card = '••••' AND region = 'eu'"`)
	c.seeing("*").ofBroker(filter).at("divert.filter").want(`"card = '4111' AND region = 'eu'"`)
	c.mutate("divertDelete", merged(because, vars{"broker": open, "name": divert})).succeeded()
	c.trail(vars{"action": "divertDelete"}, "detail").at("0.detail.filter").want(`"card = '••••' AND region = 'eu'"`)
}

// sharedDeadLetters has two dead letters that the rule "cards" covers, and three that it does not.
func sharedDeadLetters(t *testing.T, c client, settings vars) (dead, payments, orders string) {
	t.Helper()
	payments, orders = newQueue(t), newQueue(t)
	payment, order := from(carded("4111"), payments, payments), from(carded("4111"), orders, orders)
	c.maskCards(payments)
	return queueWith(t, merged(settings, vars{"maxSizeMessages": -1}), payment, order, order, payment, order), payments, orders
}

func TestABulkActionOnASharedQueueLeavesTheCoveredMessagesOut(t *testing.T) {
	inBothForms(t, func(t *testing.T, form vars) {
		c := ownServer(t)
		for _, name := range []string{"bulkMove", "bulkRetry", "bulkDeadLetter", "bulkExpire"} {
			target := newQueue(t)
			dead, _, orders := sharedDeadLetters(t, c, vars{"deadLetterAddress": target, "expiryAddress": target})
			args := merged(c.all(dead), form, because)
			switch {
			case name == "bulkMove":
				args["target"] = target
			case name == "bulkExpire" && form != nil:
				continue
			case name == "bulkRetry" && form == nil && !artemis.AtLeast("2.50.0"):
				c.bulk(name, args).refused("UNSUPPORTED", "masked", "2.50")
				continue
			case name == "bulkRetry":
				target = orders
			}

			started := c.mutate(name, args, "matches { value } withheld { value exact } action { id withheld { value } }").wantOutcome("STARTED")
			started.wantNotice("WITHHELD", "2 messages", `"cards"`)
			started.at("matches.value").want(`3`)
			started.at("withheld").want(`{"value": 2, "exact": true}`)
			started.at("action.withheld.value").want(`2`)
			c.awaitAction(started.at("action.id").text(), "SUCCEEDED").wantCounts(3, 0)
			wantDepth(t, target, 3)
			c.bodies(dead).want(`[%s, %s]`, `{"card":"••••"}`, `{"card":"••••"}`)
			c.mutate(name, args, "withheld { value }").refused("MASKED", `"cards"`).at("withheld.value").want(`2`)
		}
	})
}

func TestWhatIsWithheldFromASelectorOnAHiddenValueDoesNotDependOnThatValue(t *testing.T) {
	t.Parallel()
	c := ownServer(t)
	dead, _, _ := sharedDeadLetters(t, c, nil)
	preview := func(selector string) value {
		return c.mutate("bulkDelete", merged(c.where(dead, selector), dryRun), "matches { value } withheld { value }")
	}

	preview("region = 'eu'").wantNotice("DELETES_MASKED", "2 messages")
	preview("card = '4111'").wantNotice("SCOPE", "card = '••••'")
	for selector, matches := range map[string]int{"card = '4111'": 3, "card = 'wrong'": 0} {
		preview(selector).at("withheld.value").want(`2`)
		preview(selector).at("matches.value").want("%s", matches)
	}
	c.finish("bulkDelete", c.where(dead, "card = '4111'")).wantCounts(3, 0)
	if right, wrong := preview("card = '4111'").refused("MASKED"), preview("card = 'wrong'"); right.String() != wrong.String() {
		t.Errorf("a right guess gives %s, and a wrong one %s", right, wrong)
	}
}

func TestARuleThatComesDuringAPacedActionPausesItAndAResumeLeavesItsMessagesOut(t *testing.T) {
	needsPacing(t)
	payments, target := newQueue(t), newQueue(t)
	dead := newQueue(t, tagged("a"), tagged("b"), from(carded("4111"), payments, payments), tagged("c"))
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("moveMessages", faultproxy.HangAfter)
	started := c.start("bulkMove", c.all(dead), to(target), pace(vars{"batchSize": 2}))
	awaitDepth(t, target, 1)
	c.maskCards(payments)
	release()

	c.awaitAction(started, "PAUSED").at("error.code").want(`"MASKED"`)
	c.bulk("bulkActionResume", id(started)).succeeded().wantNotice("WITHHELD", "1 message")
	c.awaitAction(started, "SUCCEEDED").wantCounts(3, 0)
	c.bodies(target).want(`["a", "b", "c"]`)
}

func TestARuleThatTakesNothingFromAPacedActionDoesNotPauseIt(t *testing.T) {
	needsPacing(t)
	orders, payments := newQueue(t), newQueue(t)
	dead := newQueue(t, failedIn(orders), failedIn(orders), from(carded("4111"), payments, payments), failedIn(orders))
	c, started, release := startHeld(t, "bulkRetry", func(c client) vars {
		return merged(c.matching(dead, vars{"originalAddress": orders}), pace(vars{"batchSize": 1}))
	})
	c.maskCards(payments)
	release()

	c.awaitAction(started, "SUCCEEDED").wantCounts(3, 0)
	wantDepth(t, dead, 1)
}

func TestAResumeKeepsWhatWasWithheldAndRecordsAnUnmaskedCount(t *testing.T) {
	needsPacing(t)
	c := ownServer(t)
	dead, payments, _ := sharedDeadLetters(t, c, nil)
	started := c.start("bulkMove", c.where(dead, "card = '4111'"), to(newQueue(t)), pace(vars{"perSecond": 1, "batchSize": 1}))
	c.mutate("bulkActionPause", id(started)).succeeded()
	c.rule("unrelated", unique("none"), inProperty("card"))
	resume := merged(id(started), dryRun)

	c.mutate("bulkActionResume", resume, "withheld { value }").at("withheld.value").want(`2`)
	c.unmaskedReads(dead).want(`[]`)
	c.seeing(payments).mutate("bulkActionResume", resume, "withheld { value }").at("withheld.value").want(`2`)
	c.unmaskedReads(dead).at("*.detail.for").want(`["bulkActionResume"]`)
}

func TestAnIdempotencyKeyConfirmsNoGuessAtAHiddenValue(t *testing.T) {
	anyVersion(t)
	c := ownServer(t)
	dead, payments, _ := sharedDeadLetters(t, c, nil)
	desk, key := c.seeing(payments), options(vars{"idempotencyKey": "ticket"})
	desk.finish("bulkDelete", c.where(dead, "card = '4111'"), key)

	desk.bulk("bulkDelete", c.where(dead, "card = '4111'"), key).wantNotice("REPEATED")
	for _, guess := range []string{"card = '4111'", "card = '5500'"} {
		c.bulk("bulkDelete", c.where(dead, guess), key).refused("CONFLICT")
	}
}

func TestAMoveOrCopyThatEndsARulesCoverWarnsAndNamesIt(t *testing.T) {
	t.Parallel()
	c := ownServer(t)
	dead, payments, _ := sharedDeadLetters(t, c, nil)
	elsewhere, desk := newQueue(t), c.seeing(payments)
	send(t, payments, carded("1"))
	preview := func(name string, args vars, target string) value {
		return desk.mutate(name, merged(args, to(target), dryRun)).wantOutcome("PREVIEWED")
	}

	preview("messageMove", c.first(dead), elsewhere).wantNotice("COVER_ENDS", `"cards"`, elsewhere)
	preview("bulkMove", c.all(dead), elsewhere).wantNotice("COVER_ENDS", `"cards"`)
	preview("messageMove", c.first(dead), payments).wantNoNotice("COVER_ENDS")
	preview("messageMove", c.first(payments), elsewhere).wantNoNotice("COVER_ENDS")
	preview("bulkMove", c.where(dead, "_AMQ_ORIG_QUEUE <> '"+payments+"'"), elsewhere).wantNoNotice("COVER_ENDS")
	if artemis.AtLeast("2.39.0") {
		preview("messageCopy", c.first(payments), elsewhere).wantNotice("COVER_ENDS", `"cards"`)
		preview("messageCopy", c.first(dead), elsewhere).wantNoNotice("COVER_ENDS")
	}
	desk.finish("bulkMove", c.all(dead), to(elsewhere)).wantCounts(5, 0)
}

// wantNoTrace searches the server's log and its database's files.
func (f *fletch) wantNoTrace(t *testing.T, secret string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(f.dir, "fletch.db*"))
	if check(t, err); len(files) == 0 || bytes.Contains([]byte(f.stderr.String()+f.stdout.String()), []byte(secret)) {
		t.Errorf("the database is in %v, and the log is:\n%s", files, f.stderr)
	}
	eventually(t, "the database's files are rid of "+secret, func() bool {
		for _, file := range files {
			if stored, _ := os.ReadFile(file); bytes.Contains(stored, []byte(secret)) {
				return false
			}
		}
		return true
	})
}

func TestAValueComparedWithAHiddenPropertyIsKeptNowhere(t *testing.T) {
	anyVersion(t)
	const secret = "4111222233334444"
	queue := newQueue(t, carded(secret), carded("other"))
	c := ownServer(t)
	c.maskCards(queue)
	desk := c.seeing(queue)

	for _, selector := range []string{"card = " + secret, `card = "` + secret + `"`, "card = '" + secret, "card IN ('a') -- " + secret + "\n OR a = 1", "XPATH '//a[.=" + secret + "]'"} {
		c.bulk("bulkDelete", c.where(queue, selector)).wantOutcome("REFUSED")
		c.bulk("bulkDelete", c.on("unknown").where(queue, selector)).wantOutcome("REFUSED")
		c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": "new", "filter": selector}}).wantOutcome("REFUSED")
	}
	started := desk.start("bulkDelete", desk.where(queue, "card LIKE '"+secret+"%' AND region = 'eu'"))
	c.awaitAction(started, "SUCCEEDED").wantCounts(1, 0)
	c.query(`query($id: ID!) { bulkAction(id: $id) { selector } }`, id(started)).at("bulkAction.selector").want(`"card LIKE '••••' AND region = 'eu'"`)
	c.server.wantNoTrace(t, secret)
}
