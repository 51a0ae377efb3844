package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func TestTwoIdenticalMessagesWithNoUserIDAreToldApart(t *testing.T) {
	t.Parallel()
	twin := message{Text: "twin", NoUserID: true, Timestamp: time.UnixMilli(1000)}
	queue, target := newQueue(t, twin, twin, twin), newQueue(t)
	c := admin(t)
	ids := c.messages(queue, "messageId").at("*.messageId").texts()

	c.mutate("messageMove", merged(c.ref(queue, ids[1]), to(target))).succeeded()
	c.messages(target, "origin { queue messageId }").want(`[{"origin": {"queue": %s, "messageId": %s}}]`, queue, ids[1])
	c.mutate("messageDelete", merged(c.ref(queue, ids[2]), because)).succeeded()
	c.messages(queue, "messageId").at("*.messageId").want("%s", ids[:1])
}

func TestACopyLeavesTheOriginalOrNamesTheVersionThatItNeeds(t *testing.T) {
	t.Parallel()
	queue, target := newQueue(t, texts("a")...), newQueue(t)
	c := admin(t)
	ability := c.queue(queue, "abilities { action allowed refusal { code } }").at("abilities").where("action", "messageCopy")
	result := c.mutate("messageCopy", merged(c.first(queue), to(target)))

	c.bodies(queue).want(`["a"]`)
	if !artemis.AtLeast("2.39.0") {
		result.refused("UNSUPPORTED", "2.39.0", artemis.Version)
		ability.at("refusal.code").want(`"UNSUPPORTED"`)
		return
	}
	result.succeeded()
	ability.at("allowed").want(`true`)
	c.messages(target, "body { text } origin { queue }").want(`[{"body": {"text": "a"}, "origin": null}]`)
}

func TestExpireAndDeadLetterSendAMessageToTheirAddresses(t *testing.T) {
	t.Parallel()
	dead, expired := newQueue(t), newQueue(t)
	queue := queueWith(t, vars{"deadLetterAddress": dead, "expiryAddress": expired}, texts("old", "bad")...)
	c := admin(t)

	c.mutate("messageExpire", c.first(queue)).succeeded().wantNotice("DESTINATION", expired)
	c.mutate("messageDeadLetter", c.first(queue)).succeeded().wantNotice("DESTINATION", dead)

	wantDepth(t, queue, 0)
	c.messages(dead, "body { text } origin { address expiredAt }").want(`[{"body": {"text": "bad"}, "origin": {"address": %s, "expiredAt": null}}]`, queue)
	m := c.messages(expired, "body { text } origin { expiredAt }").at("0")
	if m.at("body.text").want(`"old"`); time.Since(m.at("origin.expiredAt").time()).Abs() > time.Hour {
		t.Errorf("got %s, want it to have expired just now", m)
	}
}

func TestDeleteNeedsAReasonAndWarnsThatNoCopyIsKept(t *testing.T) {
	t.Parallel()
	dead := newQueue(t)
	queue := queueWith(t, vars{"deadLetterAddress": dead}, texts("a")...)
	c := admin(t)
	ref := c.first(queue)

	c.mutate("messageDelete", merged(ref, dryRun)).wantOutcome("PREVIEWED").wantNotice("NO_COPY_KEPT", "dead-letter").at("level").want(`"WARNING"`)
	for _, blank := range []any{nil, "", " \t\n", "\u200b\u00a0"} {
		c.mutate("messageDelete", merged(ref, vars{"reason": blank})).refused("REASON_REQUIRED").at("error.field").want(`"reason"`)
	}
	wantDepth(t, queue, 1)

	c.mutate("messageDelete", merged(ref, because)).succeeded().wantNotice("NO_COPY_KEPT")
	wantDepth(t, queue, 0)
	wantDepth(t, dead, 0)
}

// everyMessageAction gives the arguments beside the message for each action that this broker has.
func everyMessageAction(target string) map[string]vars {
	actions := map[string]vars{"messageMove": to(target), "messageRetry": nil, "messageExpire": nil, "messageDeadLetter": nil, "messageDelete": because}
	if artemis.AtLeast("2.39.0") {
		actions["messageCopy"] = to(target)
	}
	return actions
}

func TestAMessageThatIsGoneIsNotFound(t *testing.T) {
	t.Parallel()
	queue, target := newQueue(t, texts("gone", "stays")...), newQueue(t)
	c := admin(t)
	ref := c.first(queue)
	receive(t, queue, 1)

	for action, args := range everyMessageAction(target) {
		c.mutate(action, merged(ref, args)).refused("NOT_FOUND", "no message")
		c.mutate(action, merged(ref, args, dryRun)).refused("NOT_FOUND", "no message")
	}
	c.bodies(queue).want(`["stays"]`)
}

func TestAMessageInFlightIsSaidToBeSo(t *testing.T) {
	t.Parallel()
	queue, target := newQueue(t, texts("held")...), newQueue(t)
	c := admin(t)
	ref := c.first(queue)
	hold(t, queue, 1)

	for action, args := range everyMessageAction(target) {
		c.mutate(action, merged(ref, args)).refused("CONFLICT", "in flight")
	}
	wantDepth(t, queue, 1)
}

func TestAScheduledMessageIsActedOnOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	later := message{DeliverAt: time.Now().Add(time.Hour)}
	queue, target := newQueue(t, later, later), newQueue(t)
	c := admin(t)
	ref := c.ref(queue, scheduledID(t, queue))

	c.mutate("messageExpire", ref).refused("UNSUPPORTED", "scheduled")
	if artemis.AtLeast("2.53.0") {
		c.mutate("messageCopy", merged(ref, to(target))).refused("WOULD_LOSE_MESSAGES", "scheduled")
		wantDepth(t, queue, 2)
		c.mutate("messageMove", merged(ref, to(target))).succeeded()
		wantDepth(t, target, 1)
	} else {
		c.mutate("messageMove", merged(ref, to(target))).refused("UNSUPPORTED", "scheduled", artemis.Version)
		c.mutate("messageDelete", merged(ref, because)).succeeded()
	}
	// A retry that cannot be done makes a scheduled message vanish.
	c.mutate("messageRetry", c.ref(queue, scheduledID(t, queue))).refused("NOT_RETRYABLE")
	c.queue(queue, "stats { depth scheduled inFlight }").at("stats").want(`{"depth": 1, "scheduled": 1, "inFlight": 0}`)
}

func TestAPagedMessageIsReachedOrSaidToBeOutOfReach(t *testing.T) {
	t.Parallel()
	dead, target := newQueue(t), newQueue(t)
	queue := pagingQueue(t, 100, vars{"deadLetterAddress": dead, "expiryAddress": dead})
	c := admin(t)
	ids := c.messages(queue, "messageId").at("*.messageId").texts()

	c.mutate("messageExpire", merged(c.ref(queue, ids[99]), dryRun)).wantNotice("MAY_BE_PAGED")
	notExpired := c.mutate("messageExpire", c.ref(queue, ids[99])).refused("UNSUPPORTED", "page file")
	if advisesMove := strings.Contains(notExpired.String(), "messageMove"); advisesMove != artemis.AtLeast("2.53.0") {
		t.Errorf("a move must be advised only where it reaches the message, got %s", notExpired)
	}
	moved := c.mutate("messageMove", merged(c.ref(queue, ids[98]), to(target)))
	deleted := c.mutate("messageDelete", merged(c.ref(queue, ids[97]), because))
	deadLettered := c.mutate("messageDeadLetter", c.ref(queue, ids[96]))

	left := 100
	if artemis.AtLeast("2.53.0") {
		moved.succeeded()
		deleted.succeeded()
		deadLettered.succeeded()
		c.bodies(target).want(`["98"]`)
		c.bodies(dead).want(`["96"]`)
		left = 97
	} else {
		moved.refused("UNSUPPORTED", "page file", artemis.Version)
		deleted.refused("UNSUPPORTED", "page file", artemis.Version)
		deadLettered.refused("WOULD_LOSE_MESSAGES", "strands", "messageMove")
	}
	if got := len(receive(t, queue, left)); got != left {
		t.Errorf("a consumer got %d messages, want %d", got, left)
	}
}

func TestRetryGoesBackToTheOriginThatAbilitiesAndTheDryRunName(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("failed")...)
	send(t, dead, texts("no origin")...)
	c := admin(t)
	all := c.messages(dead, "messageId abilities { action allowed refusal { code } "+notices+" }")
	retryable, stray := all.at("0.abilities").where("action", "messageRetry"), all.at("1.abilities").where("action", "messageRetry")

	retryable.at("allowed").want(`true`)
	retryable.wantNotice("RETRY_DESTINATION", origin)
	stray.want(`{"action": "messageRetry", "allowed": false, "refusal": {"code": "NOT_RETRYABLE"}, "notices": []}`)
	c.mutate("messageRetry", c.ref(dead, all.at("1.messageId").text())).refused("NOT_RETRYABLE", "messageMove")

	c.mutate("messageRetry", merged(c.first(dead), dryRun)).wantOutcome("PREVIEWED").wantNotice("RETRY_DESTINATION", origin)
	wantDepth(t, dead, 2)
	c.mutate("messageRetry", c.first(dead)).succeeded()
	c.bodies(origin).want(`["failed"]`)
	c.bodies(dead).want(`["no origin"]`)
}

func TestARetryWhoseQueueIsGoneIsNotRetryable(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("failed")...)
	destroyQueue(t, origin)

	admin(t).mutate("messageRetry", admin(t).first(dead)).refused("NOT_RETRYABLE", origin)
	wantDepth(t, dead, 1)
}

func TestARetryThatTheBrokerClaimsAndDoesNotDoIsNotRetryable(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("failed")...)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := c.first(dead)

	release := proxy.Inject("retryMessage", hang)
	result := c.begin(mutation("messageRetry", args), args)
	eventually(t, "the retry has passed its checks", func() bool { return proxy.InFlight("retryMessage") == 1 })
	destroyQueue(t, origin)
	release()

	result().at("data.result").refused("NOT_RETRYABLE")
	wantDepth(t, dead, 1)
}

func TestARetryReachesOtherSubscribersOnlyWhenItSaysSo(t *testing.T) {
	t.Parallel()
	for name, publish := range map[string]func(t *testing.T, to string){
		"core": func(t *testing.T, to string) { send(t, to, texts("a")...) },
		"AMQP": func(t *testing.T, to string) { check(t, artemis.SendAMQP(t.Context(), to, &amqp.Message{Value: "a"})) },
	} {
		for _, namedLikeItsAddress := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				address, dead := unique("address"), newQueue(t)
				check(t, artemis.SetAddressSettings(t.Context(), address, vars{"deadLetterAddress": dead}))
				failing := localbroker.Queue{Address: address}
				if namedLikeItsAddress {
					failing.Name = address
				}
				home := createQueue(t, failing)
				publish(t, address)
				deadLetterAll(t, home)
				bystander := createQueue(t, localbroker.Queue{Address: address, Multicast: true})

				result := admin(t).mutate("messageRetry", admin(t).first(dead)).succeeded()
				wantDepth(t, home, 1)
				if depth(t, bystander) > 0 {
					result.wantNotice("RETRY_FANS_OUT", address)
				} else {
					result.wantNoNotice("RETRY_FANS_OUT")
				}
			})
		}
	}
}

func TestMovingAMessageWarnsWhenThatReplacesItsOrigin(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("failed")...)
	fresh, parking := newQueue(t, message{ExpiresAt: time.Now().Add(time.Hour)}), newQueue(t)
	c := admin(t)

	c.messages(dead, "abilities { action "+notices+" }").at("0.abilities").where("action", "messageMove").wantNotice("ORIGIN_REPLACED", origin)
	c.mutate("messageMove", merged(c.first(dead), to(parking))).succeeded().wantNotice("ORIGIN_REPLACED", origin, dead).at("level").want(`"WARNING"`)
	c.messages(parking, "origin { queue }").at("0.origin.queue").want("%s", dead)

	result := c.mutate("messageMove", merged(c.first(fresh), to(parking))).succeeded()
	result.wantNoNotice("ORIGIN_REPLACED")
	result.wantNotice("EXPIRY_CLEARED")
}

func TestOnlyAnotherQueueCanBeATarget(t *testing.T) {
	t.Parallel()
	queue, other := newQueue(t, texts("a")...), newQueue(t)
	c := admin(t)
	for target, code := range map[string]string{
		queue: "INVALID_INPUT", "": "INVALID_INPUT", "[null]": "INVALID_INPUT", `""`: "INVALID_INPUT",
		unique("missing"): "NOT_FOUND", queue + "::" + queue: "NOT_FOUND", other + "::" + other: "NOT_FOUND",
		createDivert(t, other, unique("nowhere"), true, ""): "NOT_FOUND",
	} {
		c.mutate("messageMove", merged(c.first(queue), to(target))).refused(code).at("error.field").want(`"target"`)
	}
	c.messages(queue, "origin { queue }").want(`[{"origin": null}]`)
}

func TestAKnownDuplicateIDDoesNotMakeAMoveLoseTheMessage(t *testing.T) {
	t.Parallel()
	duplicate := message{Properties: vars{"_AMQ_DUPL_ID": "once"}}
	queue, target := newQueue(t, duplicate), newQueue(t, duplicate)

	admin(t).mutate("messageMove", merged(admin(t).first(queue), to(target))).succeeded()
	wantDepth(t, target, 2)
}

func TestTheFirstMessageOfADeepPagingQueueIsRetriedOnEveryVersion(t *testing.T) {
	t.Parallel()
	dead := queueWith(t, paging)
	origin := queueWith(t, vars{"deadLetterAddress": dead}, texts("failed")...)
	deadLetterAll(t, origin)
	sendMany(t, dead, 10_100)
	awaitDepth(t, dead, 10_101)

	result := admin(t).mutate("messageRetry", admin(t).first(dead)).succeeded()
	wantDepth(t, origin, 1)
	if !artemis.AtLeast("2.53.0") {
		result.wantNotice("RETRY_AS_MOVE", "memory")
	}
}
