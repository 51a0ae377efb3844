package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func TestAMaskedCallerSeesAllButTheHiddenFieldsByteForByte(t *testing.T) {
	t.Parallel()
	const body = `{ "id":9007199254740993, "pay":{"card":{"n":"4111","cvv":123,"ok":true,"l":[1,"x",null]}},"other":{"card":"stays"},"pay":{"c\u0061rd":"again"}}`
	const shown = `{ "id":9007199254740993, "pay":{"card":{"n":"••••","cvv":0,"ok":false,"l":[0,"••••",null]}},"other":{"card":"stays"},"pay":{"c\u0061rd":"••••"}}`
	queue := newQueue(t, message{Text: body, Properties: vars{"pin": 1234, "region": "eu"}}, message{Bytes: []byte("\uFEFF" + body)})
	c := ownServer(t)
	c.rule("cards", queue, inBody("$.pay.card"), inProperty("pin"), inProperty("userID"), inProperty("absent"))

	c.bodies(queue).want(`[%s, %s]`, shown, "\uFEFF"+shown)
	first := c.messages(queue, "messageId userId properties { name type value } "+masking).at("0")
	first.at("userId").want("%s", hidden)
	first.at("properties").where("name", "pin").want(`{"name": "pin", "type": "INT", "value": "••••"}`)
	first.at("properties").where("name", "region").at("value").want(`"eu"`)
	first.at("masking").want(`{"shownUnmasked": false, "wholeBodyReason": null, "fields": [
		{"kind": "BODY", "path": "$.pay.card", "method": "REDACT", "rule": "cards"},
		{"kind": "PROPERTY", "path": "pin", "method": "REDACT", "rule": "cards"},
		{"kind": "PROPERTY", "path": "userID", "method": "REDACT", "rule": "cards"}]}`)
	c.queue(queue, "message(messageId: "+first.at("messageId").String()+") { body { text } }").at("message.body.text").want("%s", shown)
	c.messages(newQueue(t, message{Text: body}), "body { text } "+masking).want(`[{"body": {"text": %s}, "masking": null}]`, body)
}

func TestABodyThatIsNotWholeJSONIsHiddenWhole(t *testing.T) {
	t.Parallel()
	bodies := []message{
		{Text: `{"card":"4111","pad":"` + strings.Repeat("x", 300) + `"}`}, {Text: "<card>4111</card>"}, {Text: `"4111"`}, {Text: `{"a":1} 4111`}, {Bytes: []byte{0xff, 4, 1}},
		{Text: strings.Repeat("[", 120) + strings.Repeat("]", 120)}, {Text: "4111", Type: localbroker.TypeMap}, {Text: strings.Repeat("4", 200_000)},
	}
	queue, noPaths := newQueue(t, bodies...), newQueue(t, texts("<card>4111</card>")...)
	c := ownServer(t)
	c.rule("cards", queue, inBody("card", "LAST_FOUR"))
	c.rule("pins", noPaths, inProperty("pin"))

	all := c.messages(queue, "body { text base64 complete } "+masking)
	all.at("*.body").want("%s", slices.Repeat([]vars{{"text": hidden, "base64": nil, "complete": false}}, len(bodies)))
	for i, why := range []string{"not show all", "not a JSON", "not a JSON", "not a JSON", "not text", "nested", "not text", "not show all"} {
		wantContains(t, all.items()[i].at("masking.wholeBodyReason").text(), why)
		all.items()[i].at("masking.fields").want(`[{"kind": "BODY", "path": "card", "method": "REDACT", "rule": "cards"}]`)
	}
	c.bodies(noPaths).want(`["<card>4111</card>"]`)
}

func TestLastFourAndHashShowOnlyWhatTheyPromiseAndTheStrictestRuleWins(t *testing.T) {
	anyVersion(t)
	const number = "4111111111111234"
	cards := []message{carded(number), carded("12345678901"), carded(number), carded(strings.Repeat("5", 300))}
	queue := newQueue(t, cards...)
	c := ownServer(t)
	reader := c.reader()

	c.rule("four", queue, inBody("card", "LAST_FOUR"), inProperty("card", "LAST_FOUR"))
	if got := reader.propertyValues(queue, "card"); !slices.Equal(got, []string{hidden + "1234", hidden, hidden + "1234", hidden}) {
		t.Errorf("the last four are %v", got)
	}
	reader.bodies(queue).at("0").want("%s", `{"card":"••••1234"}`)

	c.rule("hash", queue, inBody("$..card", "HASH"), inProperty("card", "HASH"))
	hashes := reader.propertyValues(queue, "card")
	if hashes[0] != hashes[2] || hashes[0] == hashes[1] || len(hashes[0]) < 32 || hashes[3] != hidden {
		t.Errorf("the hashes are %v", hashes)
	}
	reader.bodies(queue).at("0").want("%s", `{"card":"`+hashes[0]+`"}`)
	check(t, c.server.stop())
	check(t, c.server.start(nil))
	c.awaitState("ACTIVE")
	other := ownServer(t)
	other.rule("hash", queue, inProperty("card", "HASH"))
	if reader.propertyValues(queue, "card")[0] != hashes[0] || other.reader().propertyValues(queue, "card")[0] == hashes[0] {
		t.Error("want the same hash after a restart, and another in another installation")
	}

	c.rule("none", queue, inBody("*"), inProperty("card"))
	reader.messages(queue, masking).at("0.masking.fields").want(`[
		{"kind": "BODY", "path": "*", "method": "REDACT", "rule": "none"}, {"kind": "PROPERTY", "path": "card", "method": "REDACT", "rule": "none"}]`)
}

func TestWhoeverCouldHaveAGuessHashedGetsNoHash(t *testing.T) {
	anyVersion(t)
	queue, alsoHashed := newQueue(t, carded("4111")), createQueue(t, localbroker.Queue{Address: unique("address")})
	unrelated, diverted, failsInto := newQueue(t), unique("no-queue"), queueWith(t, vars{"deadLetterAddress": queue})
	createDivert(t, diverted, queue, true, "")
	wild := unique("wild")
	createQueue(t, localbroker.Queue{Name: wild + ".eu", Multicast: true})
	c := ownServer(t)
	c.rule("c", createQueue(t, localbroker.Queue{Address: wild + ".#", Multicast: true}), inProperty("card", "HASH"))
	c.rule("a", queue, inProperty("card", "HASH"))
	c.rule("b", alsoHashed, inBody("other", "HASH"))
	itsAddress := c.queue(alsoHashed, "address { name }").at("address.name").text()

	for writes, want := range map[string]string{unrelated: "HASH", "*": "REDACT", queue: "REDACT", itsAddress: "REDACT", diverted: "REDACT", failsInto: "REDACT", wild + ".eu": "REDACT"} {
		writer := c.server.with(t, vars{"role": "reader"}, vars{"role": "messages.write", "queue": writes})
		method := writer.messages(queue, masking).at("0.masking.fields.0.method").text()
		if value := writer.propertyValues(queue, "card")[0]; method != want || (value == hidden) != (want == "REDACT") {
			t.Errorf("who writes to %s sees %s by %s, want %s", writes, value, method, want)
		}
	}
}

func TestSelectingOrGroupingByAHiddenValueIsRefusedHoweverItIsSpelled(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, carded("4111"))
	c := ownServer(t)
	c.rule("cards", queue, inBody("card"), inProperty("card"), inProperty("a-b"), inProperty("userID"), inProperty("JMSXGroupID"), inProperty("x-opt-A-B"))

	for _, selector := range []string{
		"card = '4111'", "card = 'none'", "card IS NULL", `"card" LIKE '4%'`, "region = 'eu' OR NOT (1 + card > 2)", "convert_string_expressions:card > 1",
		"hyphenated_props:a-b = 1", "region = 1 --card", "/* x */card/**/= 1", "1=1OR card", `"mqtt.ordered.user.property.0.card" = ''`, `"m.card" = ''`,
		"JMSMessageID = ''", "AMQUserID = ''", "NATIVE_MESSAGE_ID = ''", "AMQGroupID = ''", "_AMQ_GROUP_ID = ''",
		`"m.x-opt-A-B" = 1`, `"m._AMQ_A_B" = 1`, `"m._AMQ_A-B" = 1`, "_AMQ_A_B = 1", "XPATH '/a'", "XQUERY '/a'",
	} {
		with := "(selector: " + asJSON(selector) + ")"
		for _, fields := range []string{"messages" + with + " { hasNextPage }", "count" + with + " { value }", "countByOriginalAddress" + with + " { exact }"} {
			c.sendQueue(queue, fields).wantError("MASKED", `"cards"`, unmasked)
		}
		c.bulk("bulkDelete", c.where(queue, selector), dryRun).refused("MASKED").at("matches").want(`null`)
		c.queue(queue, "abilities"+with+" { action refusal { code } }").at("abilities").where("action", "bulkDeliverNow").at("refusal.code").want(`"MASKED"`)
	}
	for _, property := range []string{"card", "applicationProperties.card", "_AMQ_GROUP_ID", "AMQGroupID", "NATIVE_MESSAGE_ID"} {
		c.sendQueue(queue, "countByProperty(property: "+asJSON(property)+") { exact }").wantError("MASKED")
	}
	c.queue(queue, `count(selector: "region = 'eu' /* card */ AND Card IS NULL") { value }`).at("count.value").want(`1`)
	c.server.with(t, vars{"role": "viewer"}, vars{"role": unmasked}).sendQueue(queue, `count(selector: "card = ''") { value }`).wantError("MASKED")
}

func TestARuleFollowsItsMessagesAndTheGrantIsCheckedOnTheirOrigin(t *testing.T) {
	t.Parallel()
	pay := unique("pay")
	eu, us, dead := pay+".eu", pay+".us", newQueue(t)
	check(t, artemis.SetAddressSettings(t.Context(), pay+".#", vars{"deadLetterAddress": dead}))
	send(t, createQueue(t, localbroker.Queue{Name: eu}), carded("eu"))
	check(t, artemis.SendAMQP(t.Context(), createQueue(t, localbroker.Queue{Name: us}), &amqp.Message{Value: `{"card":"us"}`, ApplicationProperties: vars{"card": "us"}}))
	deadLetterAll(t, eu)
	deadLetterAll(t, us)
	send(t, dead, from(carded("by queue"), "in", pay), from(carded("qualified"), pay+"::q", "q"), from(carded("other"), pay+"ments", "q"), carded("none"))
	awaitDepth(t, dead, 6)
	c := ownServer(t)
	c.maskCards(pay + ".#")

	for _, test := range []struct {
		who  client
		sees []string
	}{
		{c, []string{"other", "none"}},
		{c.seeing(dead), []string{"other", "none"}},
		{c.seeing(us), []string{"us", "other", "none"}},
		{c.seeing(pay + ".#"), []string{"eu", "us", "by queue", "qualified", "other", "none"}},
	} {
		seen := slices.DeleteFunc(test.who.propertyValues(dead, "card"), func(value string) bool { return value == hidden })
		page := test.who.queue(dead, `messages(selector: "card IS NOT NULL") { total { value } `+notices+` } countByProperty(property: "card") { buckets { value } }`)
		if grouped := page.at("countByProperty.buckets.*.value").texts(); !slices.Equal(seen, test.sees) || !slices.Equal(grouped, slices.Sorted(slices.Values(seen))) {
			t.Errorf("want %v, but a browse shows %v and a grouping %v", test.sees, seen, grouped)
		}
		if page.at("messages.total.value").want("%s", len(test.sees)); len(test.sees) < 6 {
			page.at("messages").wantNotice("MASKED_LEFT_OUT", `"cards"`)
		} else {
			page.at("messages").wantNoNotice("MASKED_LEFT_OUT")
		}
	}
	c.queue(dead, `count(selector: "JMSPriority = 4") { value }`).at("count.value").want(`6`)

	c.mutate("maskingRulePut", vars{"input": vars{"name": "cards", "queue": pay + ".#", "followOrigin": false, "fields": []vars{inProperty("card")}}}).wantNotice("RULE_REPLACED")
	if slices.Contains(c.propertyValues(dead, "card"), hidden) {
		t.Error("a rule that does not follow origins hides something in another queue")
	}
}

func TestTheBrokerLeavesOutExactlyTheOriginsThatABrowseMasks(t *testing.T) {
	t.Parallel()
	origins := []string{"a", "a.b", "a.b.c", "ab", "b.a", "x.a.y", "a_b", "a%b", "a!b", "a'b", "a\nb", "a.b::q", "z::a.b", "é.b", `a\b`, "a+b", "aXb"}
	var messages []message
	for _, origin := range origins {
		messages = append(messages, from(carded(origin), origin, "q"))
	}
	dead := newQueue(t, messages...)
	c := ownServer(t)

	for _, queues := range []string{"a", "a.#", "#.a.#", "a*b", "*.b", "a.#.c", "a_b", "a%b", "a!b", "a'b", `a\b`, "a+b", "a.b::q", "é.#", "q", "*x*.*a*.*y*"} {
		c.maskCards(queues)
		shown := slices.DeleteFunc(c.propertyValues(dead, "card"), func(value string) bool { return value == hidden })
		selected := c.queue(dead, `messages(selector: "card IS NOT NULL") { nodes { origin { address } } }`).at("messages.nodes.*.origin.address").texts()
		if len(shown) == len(origins) || !slices.Equal(shown, selected) {
			t.Errorf("under %s a browse shows %q, and a selector reaches %q", queues, shown, selected)
		}
	}
}

func TestAQueueOnAWildcardAddressIsNoWayRoundARule(t *testing.T) {
	t.Parallel()
	prefix := unique("wild")
	tap := createQueue(t, localbroker.Queue{Address: prefix + ".#", Multicast: true})
	for _, last := range []string{".pay", ".other"} {
		send(t, createQueue(t, localbroker.Queue{Name: prefix + last, Multicast: true}), carded(last))
	}
	awaitDepth(t, tap, 2)
	c := ownServer(t)
	c.maskCards(prefix + ".pay")

	c.bodies(tap).want(`[%s, %s]`, `{"card":"••••"}`, `{"card":".other"}`)
	c.queue(tap, `count(selector: "card IS NOT NULL") { value }`).at("count.value").want(`1`)
}

func TestGroupNamesAreMaskedWhereverTheirMessagesCanBe(t *testing.T) {
	t.Parallel()
	dead, apart := newQueue(t, grouped("secret")), newQueue(t, grouped("plain"))
	queue := queueWith(t, vars{"deadLetterAddress": dead}, grouped("secret"))
	c := ownServer(t)
	c.rule("groups", queue, inProperty("groupId"))

	for name, want := range map[string]string{queue: hidden, dead: hidden, apart: "plain"} {
		hold(t, name, 1)
		c.queue(name, "groups { name }").at("groups.*.name").want(`[%s]`, want)
	}
	for _, guess := range []string{"secret", "wrong"} {
		c.mutate("groupReset", merged(c.named(queue), vars{"group": guess})).refused("MASKED", `"groups"`)
	}
	c.seeing(queue).queue(dead, "groups { name }").at("groups.*.name").want(`["secret"]`)
	c.unmaskedReads(dead).at("*.rules").want(`[["groups"]]`)
}

func TestAGrantOnTheQueueAloneDoesNotShowTheGroupsOfAMaskedOrigin(t *testing.T) {
	t.Parallel()
	pay := unique("pay")
	dead := createQueue(t, localbroker.Queue{Name: pay + ".dead"})
	send(t, dead, from(grouped("secret"), pay+".eu", pay+".eu"))
	hold(t, dead, 1)
	c := ownServer(t)
	c.rule("groups", pay+".#", inProperty("groupId"))

	c.seeing(dead).queue(dead, "groups { name }").at("groups.*.name").want(`[%s]`, hidden)
	c.seeing(pay+".#").queue(dead, "groups { name }").at("groups.*.name").want(`["secret"]`)
}

func TestAnUnmaskedReadIsRecordedBeforeItLeavesOrDoesNotLeave(t *testing.T) {
	anyVersion(t)
	queue, plain := newQueue(t, carded("4111"), carded("5500")), newQueue(t, carded("1"))
	c := ownServer(t)
	c.maskCards(queue)
	desk := c.seeing(queue)

	desk.queue(queue, "messages(keepMasked: true) { nodes { body { text } abilities { action allowed } masking { shownUnmasked } } }").at("messages.nodes.0").at("body.text").want("%s", `{"card":"••••"}`)
	desk.sendQueue(queue, `messages(selector: "card = '4111'", keepMasked: true) { hasNextPage }`).wantError("MASKED")
	desk.queue(queue, `count(selector: "region = 'eu'") { value }`)
	desk.queue(plain, `messages(selector: "card = '1'") { nodes { messageId } }`)
	c.unmaskedReads("*").want(`[]`)

	seen := desk.messages(queue, "messageId body { text } "+masking)
	seen.at("0.body.text").want("%s", `{"card":"4111"}`)
	seen.at("0.masking").want(`{"shownUnmasked": true, "fields": [], "wholeBodyReason": null}`)
	c.unmaskedReads(queue).want(`[{"actor": %s, "rules": ["cards"], "detail": {"messageIds": %s}}]`, "token:"+desk.name, seen.at("*.messageId").raw)

	desk.queue(queue, `count(selector: "card = '4111' AND region = 'eu'") { value }`).at("count.value").want(`1`)
	c.unmaskedReads(queue).at("0.detail.selector").want(`"card = '••••' AND region = 'eu'"`)
	desk.queue(queue, `countByProperty(property: "card") { exact }`)
	c.unmaskedReads(queue).at("0.detail.groupedBy").want(`["card"]`)
	desk.bulk("bulkDelete", desk.where(queue, "card = '4111'"), dryRun).at("matches.value").want(`1`)
	c.unmaskedReads(queue).at("0.detail.for").want(`"bulkDelete"`)
	for rule, want := range map[string]int{"cards": 4, "car*": 4, "other": 0} {
		if got := c.trail(vars{"rule": rule, "actor": "token:" + desk.name}, "id").items(); len(got) != want {
			t.Errorf("the trail has %d entries under the rule %s, want %d", len(got), rule, want)
		}
	}

	c.server.breakTrail(t, "1")
	for _, fields := range []string{"messages { nodes { body { text } } }", `count(selector: "card = '4111'") { value }`, `countByProperty(property: "card") { buckets { value } }`} {
		name, _, _ := strings.Cut(strings.Fields(fields)[0], "(")
		desk.sendQueue(queue, fields).wantError("INTERNAL", "trail").at("data.queue." + name).want(`null`)
	}
	c.bodies(queue).at("0").want("%s", `{"card":"••••"}`)
}

func TestAMessageHeldByATransactionIsCoveredByItsAddressItsOriginOrAQueueThere(t *testing.T) {
	t.Parallel()
	address, origin := unique("address"), unique("origin")
	queue := createQueue(t, localbroker.Queue{Address: address})
	xid := prepare(t, localbroker.Branch{Address: address, Sends: []message{from(carded("4111"), origin, origin)}})
	c := ownServer(t)
	card := func(by client, arguments string) value {
		held := by.ofBroker(fmt.Sprintf("transaction(xid: %s) { messages%s { message { properties { name value } } } }", asJSON(xid), arguments))
		return held.at("transaction.messages.0.message.properties").where("name", "card").at("value")
	}

	card(c, "").want(`"4111"`)
	for _, queues := range []string{address, queue, origin} {
		c.maskCards(queues)
		card(c, "").want("%s", hidden)
		card(c.seeing(queues), "").want(`"4111"`)
		card(c.seeing(queues), "(keepMasked: true)").want("%s", hidden)
	}
	c.unmaskedReads(address).at("*.detail.xid").want(`[%s, %s, %s]`, xid, xid, xid)
}
