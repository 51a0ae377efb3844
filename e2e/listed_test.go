package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func TestScheduledMessagesAreListedWithTheirDueTimesAndCanBeDeliveredNow(t *testing.T) {
	t.Parallel()
	c := admin(t)
	due := func(year int) time.Time { return time.Date(year, 1, 2, 3, 4, 5, 0, time.UTC) }
	queue := newQueue(t, message{Text: "last", DeliverAt: due(2102)}, message{Text: "first", DeliverAt: due(2100)}, message{Text: "waiting"})
	check(t, artemis.SendAMQP(t.Context(), queue, &amqp.Message{Value: "second", Annotations: amqp.Annotations{"x-opt-delivery-time": due(2101).UnixMilli()}}))
	const fields = " { hasNextPage total { value } nodes { scheduledFor body { text } } }"

	c.queue(queue, "scheduled(pageSize: 2)"+fields).at("scheduled").want(`{"hasNextPage": true, "total": {"value": 3},
		"nodes": [{"scheduledFor": "2100-01-02T03:04:05.000Z", "body": null}, {"scheduledFor": "2101-01-02T03:04:05.000Z", "body": null}]}`)
	c.queue(queue, "scheduled(pageSize: 2, page: 2)"+fields).at("scheduled.hasNextPage").want(`false`)
	c.queue(queue, "scheduled(page: 9)"+fields).at("scheduled.nodes").want(`[]`)

	c.mutate("messageDeliverNow", c.first(queue)).refused("CONFLICT", "not scheduled")
	c.mutate("messageDeliverNow", c.ref(queue, "1")).refused("NOT_FOUND")
	c.mutate("messageDeliverNow", c.ref(queue, scheduledID(t, queue))).succeeded()
	if got := deliveredTexts(t, queue, 3); !slices.Equal(slices.Sorted(slices.Values(got)), []string{"first", "waiting"}) {
		t.Errorf("a consumer got %v", got)
	}
}

func TestDeliveringAMessageThatHasJustGoneIsNotFoundThoughTheBrokerAcceptsIt(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, scheduled(message{}), scheduled(message{}))
	f, proxy := behindProxy(t, "")
	c, gone := f.admin(t), scheduledID(t, queue)
	args := c.ref(queue, gone)
	release := proxy.Inject("deliverScheduledMessage", hang)
	result := c.begin(mutation("messageDeliverNow", args), args)
	eventually(t, "the call has passed its checks", func() bool { return proxy.InFlight("deliverScheduledMessage") == 1 })
	onQueue(t, queue, "removeMessage(long)", nil, gone)
	release()

	result().at("data.result").refused("NOT_FOUND")
}

func grouped(name string) message { return message{Properties: vars{"_AMQ_GROUP_ID": name}} }

func TestMessagesInFlightAndTheirGroupsAreListedAndAGroupCanBeReset(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, grouped("it's b"), grouped("a"))
	c.queue(queue, "groups { name } inFlight { nodes { priority } }").want(`{"groups": [], "inFlight": {"nodes": []}}`)
	hold(t, queue, 2)

	q := c.queue(queue, "groups { name consumerId } consumers { consumerId } inFlight { total { value } nodes { properties { value } } }")
	consumer := q.at("consumers.0.consumerId").text()
	q.at("groups").want(`[{"name": "a", "consumerId": %s}, {"name": "it's b", "consumerId": %s}]`, consumer, consumer)
	q.at("inFlight").want(`{"total": {"value": 2}, "nodes": [{"properties": [{"value": "it's b"}]}, {"properties": [{"value": "a"}]}]}`)

	c.mutate("groupReset", merged(c.named(queue), vars{"group": "unknown"})).refused("NOT_FOUND")
	c.mutate("groupReset", merged(c.named(queue), vars{"group": "it's b"})).succeeded().wantNoNotice("GROUP_TIED_AGAIN")
	c.queue(queue, "groups { name }").at("groups.*.name").want(`["a"]`)

	blind := shared.with(t, vars{"role": "viewer"}, vars{"role": "messages.write"})
	for _, guess := range []string{"a", "unknown"} {
		blind.mutate("groupReset", merged(c.named(queue), vars{"group": guess}, dryRun)).wantOutcome("PREVIEWED")
	}

	viewer := shared.with(t, vars{"role": "viewer"})
	for _, field := range []string{"groups { name }", "inFlight { hasNextPage }", "scheduled { hasNextPage }"} {
		viewer.sendQueue(queue, field).wantError("FORBIDDEN", "messages.read")
	}
}

func TestAListThatTheBrokerGivesOnlyWholeIsRefusedPastTheLimitBeforeItIsAskedFor(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, grouped("a"), grouped("b"), scheduled(message{}), scheduled(message{}))
	hold(t, queue, 2)
	f, proxy := behindProxy(t, "limits: {listedMessages: 1}")

	for _, field := range []string{"groups { name }", "inFlight { hasNextPage }", "scheduled { hasNextPage }"} {
		f.admin(t).sendQueue(queue, field).wantError("LIMIT_EXCEEDED", "limits.listedMessages")
	}
	if n := proxy.Count("MessagesAsJSON()") + proxy.Count("GroupsAsJSON()"); n != 0 {
		t.Errorf("the broker was asked for %d lists", n)
	}
}

func TestAMessagePastItsTimeToLiveArrivesInTheExpiryQueueAndIsRetriedHome(t *testing.T) {
	t.Parallel()
	const life = 300 * time.Millisecond
	for name, publish := range map[string]func(t *testing.T, to string){
		"core": func(t *testing.T, to string) {
			send(t, to, message{Text: "brief", Properties: vars{"n": int32(5)}, ExpiresAt: time.Now().Add(life)})
		},
		"AMQP": func(t *testing.T, to string) {
			check(t, artemis.SendAMQP(t.Context(), to, &amqp.Message{Value: "brief", ApplicationProperties: vars{"n": int32(5)}, Header: &amqp.MessageHeader{Durable: true, TTL: life}}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, expired, before := admin(t), newQueue(t), time.Now()
			queue := queueWith(t, vars{"expiryAddress": expired})
			publish(t, queue)
			awaitDepth(t, expired, 1)
			awaitDepth(t, queue, 0)

			m := c.messages(expired, "body { text } expiresAt properties { name type value } origin { address queue expiredAt }").at("0")
			m.at("body.text").want(`"brief"`)
			m.at("expiresAt").want(`null`)
			m.at("properties").where("name", "n").want(`{"name": "n", "type": "INT", "value": "5"}`)
			m.at("origin").want(`{"address": %s, "queue": %s, "expiredAt": %s}`, queue, queue, m.at("origin.expiredAt").raw)
			if at := m.at("origin.expiredAt").time(); at.Before(before) || at.After(time.Now()) {
				t.Errorf("it was sent at %s, and expired at %s", before, at)
			}

			c.mutate("messageRetry", c.first(expired)).succeeded()
			c.messages(queue, "body { text } expiresAt").want(`[{"body": {"text": "brief"}, "expiresAt": null}]`)
			wantDepth(t, expired, 0)
		})
	}
}
