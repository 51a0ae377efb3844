package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// fullRing makes a ring queue that keeps one message, and has it.
func fullRing(t *testing.T, q localbroker.Queue) string {
	t.Helper()
	q.RingSize = 1
	name := createQueue(t, q)
	address := q.Address
	if address == "" {
		address = name
	}
	send(t, address+"::"+name, texts("kept")...)
	awaitDepth(t, name, 1)
	return name
}

func TestKeyedArrivalsAreNotPacedIntoALastValueQueue(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	queue, target := filled(t, 12), createQueue(t, localbroker.Queue{LastValueKey: "key"})
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"perSecond": 8}))
	sendMany(t, queue, 5, message{Priority: new(9), Properties: vars{"key": "k"}})
	c.awaitAction(started, "SUCCEEDED").wantCounts(12, 0)
	awaitDepth(t, target, 12)
	wantDepth(t, queue, 5)
}

func TestAResendIsRefusedForAFullRingAmongAnyNumberOfQueues(t *testing.T) {
	t.Parallel()
	c, address := withAMQP(t), unique("topic")
	for range 25 {
		createQueue(t, localbroker.Queue{Address: address, Multicast: true})
	}
	ring := fullRing(t, localbroker.Queue{Address: address, Multicast: true})
	c.resend(newQueue(t, texts("a")...), vars{"address": address}).refused("WOULD_LOSE_MESSAGES", ring, "ring")
	c.bodies(ring).want(`["kept"]`)
}

func TestAFullRingOnAWildcardAddressIsOnTheRoute(t *testing.T) {
	t.Parallel()
	prefix := unique("wild")
	sink := createQueue(t, localbroker.Queue{Address: prefix + ".dead", Multicast: true})
	ring := createQueue(t, localbroker.Queue{Address: prefix + ".#", Multicast: true, RingSize: 1})
	send(t, prefix+".dead", texts("kept")...)
	awaitDepth(t, ring, 1)
	wantKept(t, "messageDeadLetter", queueWith(t, vars{"deadLetterAddress": prefix + ".dead"}, texts("a")...), nil, ring, "ring")
	wantDepth(t, sink, 1)
}

func TestAPublishWarnsOfWhatItPushesOutAndOfAFilterThatRejectsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []client{admin(t), withAMQP(t)} {
		ring, lastValue := fullRing(t, localbroker.Queue{}), createQueue(t, localbroker.Queue{LastValueKey: "key"})
		c.publish(ring, vars{"text": "a"}, dryRun).wantNotice("PUSHES_OUT", ring, "ring").at("level").want(`"WARNING"`)
		c.publish(ring, vars{"text": "a"}).succeeded().wantNotice("PUSHES_OUT")

		keyed := merged(vars{"text": "a"}, properties("key", "k"))
		c.publish(lastValue, keyed).succeeded().wantNoNotice("PUSHES_OUT")
		awaitDepth(t, lastValue, 1)
		c.publish(lastValue, keyed).succeeded().wantNotice("PUSHES_OUT", "last-value")

		filtered := createQueue(t, localbroker.Queue{Filter: "key = 'k'"})
		c.publish(filtered, keyed).succeeded().wantNoNotice("NO_RECIPIENT")
		c.publish(filtered, vars{"text": "a"}).succeeded().wantNotice("NO_RECIPIENT", "filter")
		awaitDepth(t, filtered, 1)
	}
}

func TestAResendGoesWhereAMoveWouldFindRoom(t *testing.T) {
	t.Parallel()
	small := queueWith(t, vars{"addressFullMessagePolicy": "FAIL", "maxSizeBytes": 2000, "pageSizeBytes": 1000})
	c, queue := withAMQP(t), newQueue(t, texts(strings.Repeat("x", 5000), "b")...)
	c.resend(queue, vars{"address": small}).succeeded()
	wantDepth(t, small, 1)
	c.resend(queue, vars{"address": small}).refused("WOULD_LOSE_MESSAGES", "no room")
	wantDepth(t, queue, 1)
}

func TestAResendFollowsOnlyTheDivertsThatTakeTheEditedCopy(t *testing.T) {
	t.Parallel()
	c, ring := withAMQP(t), fullRing(t, localbroker.Queue{})
	origin, dead := deadLetters(t, message{Properties: vars{"region": "eu", "amount": 3}})
	createDivert(t, origin, ring, true, "region = 'us' OR amount > 5")
	c.resend(dead, vars{"setProperties": []vars{typed("amount", "INT", "6")}}).refused("WOULD_LOSE_MESSAGES", ring)
	c.resend(dead, nil).succeeded().wantNoNotice("DIVERTED")
	wantDepth(t, origin, 1)
	wantDepth(t, dead, 0)
	c.bodies(ring).want(`["kept"]`)
}

func TestAResendIsRefusedWhereAFilterWouldRejectTheCopy(t *testing.T) {
	t.Parallel()
	c, target := withAMQP(t), createQueue(t, localbroker.Queue{Filter: "region = 'us'"})
	queue := newQueue(t, message{Properties: vars{"region": "eu"}})
	for _, keep := range []bool{true, false} {
		c.resend(queue, vars{"address": target, "keepOriginal": keep}).refused("WOULD_LOSE_MESSAGES", "filter")
	}
	c.resend(queue, vars{"address": target, "keepOriginal": true, "setProperties": []vars{typed("region", "STRING", "us")}}).succeeded()
	wantDepth(t, target, 1)
	wantDepth(t, queue, 1)
}

func TestADivertThatCopiesKeepsWhatItsAddressWouldDrop(t *testing.T) {
	t.Parallel()
	sink, archive := unique("sink"), newQueue(t)
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: sink}))
	createDivert(t, sink, archive, false, "")
	queue := queueWith(t, vars{"deadLetterAddress": sink}, texts("a")...)
	admin(t).mutate("messageDeadLetter", admin(t).first(queue)).succeeded()
	wantDepth(t, archive, 1)
}

func TestAbilitiesSayWhenOnlyAResendThatKeepsTheOriginalWorks(t *testing.T) {
	anyVersion(t)
	c, queue := withAMQP(t), newQueue(t, texts("a")...)
	writer := c.server.with(t, vars{"role": "reader"}, vars{"role": "messages.write"})
	const fields = "abilities { action allowed reasonRequired notices { code message } }"
	for _, abilities := range []value{writer.queue(queue, fields).at("abilities"), writer.messages(queue, fields).at("0.abilities")} {
		resend := abilities.where("action", "messageResend")
		resend.wantNotice("ONLY_KEEP_ORIGINAL", "keepOriginal", "messages.delete")
		resend.at("allowed").want(`true`)
		resend.at("reasonRequired").want(`false`)
	}
	c.queue(queue, fields).at("abilities").where("action", "messageResend").wantNoNotice("ONLY_KEEP_ORIGINAL")
}

func TestAFullRingThatGetsNoneOfTheMatchesDoesNotStopABulkAction(t *testing.T) {
	inBothForms(t, func(t *testing.T, form vars) {
		address := unique("dead")
		ring := createQueue(t, localbroker.Queue{Address: address, Multicast: true, RingSize: 1, Filter: "t = 'ring'"})
		send(t, address, tagged("ring"))
		dead := createQueue(t, localbroker.Queue{Address: address, Multicast: true})
		c, queue := admin(t), queueWith(t, vars{"deadLetterAddress": address}, tagged("a"), tagged("b"))
		c.finish("bulkDeadLetter", c.all(queue), form).wantCounts(2, 0)
		awaitDepth(t, dead, 2)
		c.bodies(ring).want(`["ring"]`)
	})
}

func TestAResendIsRefusedForAFullRingWhoseFilterCannotBeTested(t *testing.T) {
	t.Parallel()
	c, ring := withAMQP(t), fullRing(t, localbroker.Queue{Filter: "AMQSize > 0"})
	c.resend(newQueue(t, texts("a")...), vars{"address": ring}).refused("WOULD_LOSE_MESSAGES", ring, "ring")
	c.bodies(ring).want(`["kept"]`)
}

func TestAPublishReachesMoreLastValueQueuesThanARequestHasLockCalls(t *testing.T) {
	anyVersion(t)
	c, address := withAMQP(t, "limits: {lockCalls: 2}"), unique("topic")
	var last string
	for range 3 {
		last = createQueue(t, localbroker.Queue{Address: address, Multicast: true, LastValueKey: "key"})
	}
	for _, key := range []string{"a", "b"} {
		input := vars{"broker": c.broker, "address": address, "text": key, "properties": []vars{typed("key", "STRING", key)}}
		c.mutate("messagePublish", vars{"input": input}).succeeded().wantNoNotice("PUSHES_OUT")
	}
	awaitDepth(t, last, 2)
}
