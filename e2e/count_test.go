package e2e

import (
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
)

const buckets = "{ exact buckets { value count } }"

func TestACountReachesMatchesPastTheFirstTwoHundred(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendMany(t, queue, 300, message{Properties: vars{"t": "a"}})
	sendMany(t, queue, 50, message{Properties: vars{"t": "b"}})

	for selector, want := range map[string]int{"t = 'b'": 50, "t = 'a'": 300, "t = 'c'": 0, "": 350} {
		count := admin(t).queue(queue, "count(selector: "+asJSON(selector)+") { value exact "+notices+" }").at("count")
		// Probing an old broker can run out of time on a busy machine, and must then say so.
		if count.at("exact").is("false") && !artemis.AtLeast("2.50.0") && want > 0 {
			count.wantNotice("COUNT_LOWER_BOUND")
			if n := count.at("value").number(); n < 1 || n > float64(want) {
				t.Errorf("%s: %v is no lower bound of %d", selector, n, want)
			}
			continue
		}
		count.want(`{"value": %s, "exact": true, "notices": []}`, want)
	}
	admin(t).queue(queue, `countByProperty(property: "t") `+buckets).at("countByProperty").
		want(`{"exact": true, "buckets": [{"value": "a", "count": 300}, {"value": "b", "count": 50}]}`)
}

func TestAGroupedCountTooDeepForAnOldBrokerIsNotExact(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendMany(t, queue, 5100, message{Properties: vars{"t": "a"}})
	send(t, queue, message{Properties: vars{"t": "b"}})

	groups := admin(t).queue(queue, `countByProperty(property: "t") { exact buckets { value count } `+notices+` }`).at("countByProperty")
	if artemis.AtLeast("2.50.0") {
		groups.want(`{"exact": true, "buckets": [{"value": "a", "count": 5100}, {"value": "b", "count": 1}], "notices": []}`)
		return
	}
	groups.at("exact").want(`false`)
	groups.at("buckets").want(`[{"value": "a", "count": 5001}]`)
	groups.wantNotice("COUNT_LOWER_BOUND", "2.50.0", "management-browse-page-size")
}

func TestDeadLettersAreCountedByOriginLargestFirst(t *testing.T) {
	t.Parallel()
	dead := newQueue(t, message{Text: "sent here directly"})
	few := queueWith(t, vars{"deadLetterAddress": dead}, message{Properties: vars{"region": "eu"}})
	many := queueWith(t, vars{"deadLetterAddress": dead})
	sendMany(t, many, 250, message{Properties: vars{"region": "eu"}}, message{Properties: vars{"region": "us"}})
	check(t, artemis.SendAMQP(t.Context(), few, &amqp.Message{Value: "a"}, &amqp.Message{Value: "b"}))
	deadLetterAll(t, many)
	deadLetterAll(t, few)
	viewer := shared.with(t, vars{"role": "viewer"})

	viewer.queue(dead, "countByOriginalAddress "+buckets).at("countByOriginalAddress").
		want(`{"exact": true, "buckets": [{"value": %s, "count": 250}, {"value": %s, "count": 3}, {"value": null, "count": 1}]}`, many, few)

	european := viewer.queue(dead, `countByOriginalAddress(selector: "region = 'eu'") { buckets { value count selector } }`).at("countByOriginalAddress.buckets")
	european.at("*.count").want(`[125, 1]`)
	for _, bucket := range european.items() {
		if got := len(admin(t).queue(dead, "messages(pageSize: 500, selector: "+bucket.at("selector").String()+") { nodes { messageId } }").at("messages.nodes").items()); !bucket.at("count").is("%s", got) {
			t.Errorf("the selector of %s picks %d", bucket, got)
		}
	}
}

func TestTheValueNullIsNotCountedAsNoValue(t *testing.T) {
	t.Parallel()
	spelled, five := message{Properties: vars{"p": "null"}}, message{Properties: vars{"p": 5}}
	queue := newQueue(t, spelled, spelled, spelled, spelled, five, five, message{Properties: vars{"p": "5"}}, message{})

	all := admin(t).queue(queue, `countByProperty(property: "p") { buckets { value count selector } }`).at("countByProperty.buckets")
	all.at("*.value").want(`["null", "5", null]`)
	all.at("*.count").want(`[4, 3, 1]`)
	for _, bucket := range all.items() {
		admin(t).queue(queue, "count(selector: "+bucket.at("selector").String()+") { value }").at("count.value").want(bucket.at("count").String())
	}
	admin(t).sendQueue(queue, `countByProperty(property: "JMSPriority") { exact }`).wantError("INVALID_INPUT", "header")
	admin(t).sendQueue(queue, `countByProperty(property: "[null]") { exact }`).wantError("INVALID_INPUT")
}

func TestAViewerMayCountButNotSeeWhatMessagesHold(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, message{Text: "<a>secret</a>", Properties: vars{"t": "a"}})
	viewer, reader := shared.with(t, vars{"role": "viewer"}), shared.with(t, vars{"role": "reader"})

	viewer.queue(queue, `count(selector: "t = 'a'") { value } countByOriginalAddress { exact }`).at("count.value").want(`1`)
	for _, field := range []string{
		`messages { hasNextPage }`, `message(messageId: 1) { priority }`, `countByProperty(property: "t") { exact }`,
		`count(selector: "XPATH '/a'") { value }`, `countByOriginalAddress(selector: "t = 'a' AND XPATH '/a'") { exact }`,
	} {
		viewer.sendQueue(queue, field).wantError("FORBIDDEN", "messages.read")
		reader.queue(queue, field)
	}
}

func TestOneRequestMayTakeTheManagementLockOnlySoOften(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	var fields []string
	for _, alias := range "abcdefghijklmnopqrstuvwxyz" {
		fields = append(fields, string(alias)+`: count(selector: "t = 1") { value }`)
	}
	admin(t).queue(queue, strings.Join(fields[:25], " "))
	response := admin(t).sendQueue(queue, strings.Join(fields, " ")).wantError("LIMIT_EXCEEDED", "limits.lockCalls", "25")
	if n := len(response.at("errors").items()); n != 1 {
		t.Errorf("%d counts failed, want only the 26th", n)
	}
}

func TestAPagingQueueThatShowsMessagesInFlightGivesLowerBounds(t *testing.T) {
	t.Parallel()
	queue := pagingQueue(t, 30)
	receive(t, queue, 15)
	hold(t, queue, 5)

	q := admin(t).queue(queue, `all: count { value exact } count(selector: "n >= 0") { value exact } countByOriginalAddress { exact } messages { total { value } `+notices+` }`)
	q.at("all").want(`{"value": 10, "exact": true}`)
	q.at("messages.total.value").want(`10`)
	q.at("messages").wantNotice("PAGING_BLURS", "5 in flight")
	if q.at("count.value").number() > 10 || q.at("count.exact").is("true") || q.at("countByOriginalAddress.exact").is("true") {
		t.Errorf("10 are waiting, and the counts are %s", q)
	}
}

func TestAMQPFieldsAreCountedUnderTheNamesThatTheyAreShownBy(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Properties: vars{"_AMQ_GROUP_ID": "g"}}, message{})
	check(t, artemis.SendAMQP(t.Context(), queue, &amqp.Message{Value: "a", Properties: &amqp.MessageProperties{GroupID: new("g"), ContentType: new("text/plain")}}))
	c := admin(t)

	groups := c.queue(queue, `countByProperty(property: "_AMQ_GROUP_ID") { buckets { value count selector } }`).at("countByProperty.buckets")
	groups.at("*.count").want(`[2, 1]`)
	c.queue(queue, "count(selector: "+groups.at("0.selector").String()+") { value }").at("count.value").want(`2`)
	c.queue(queue, `countByProperty(property: "contentType") `+buckets).at("countByProperty.buckets.1").want(`{"value": "text/plain", "count": 1}`)
	c.queue(queue, `count(selector: "_AMQ_GROUP_ID = 'g'") { `+notices+` }`).at("count").wantNotice("AMQP_NAME", "AMQGroupID")
}
