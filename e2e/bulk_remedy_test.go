package e2e

import (
	"testing"

	"fletch/devtools/localbroker"
)

// remedy is the words in which a refusal or a notice names a way, and a try of that way.
type remedy struct {
	words string
	try   func() value
}

// wantRemediesWork tries each in its turn.
func wantRemediesWork(t *testing.T, advice value, remedies ...remedy) {
	t.Helper()
	for _, r := range remedies {
		wantContains(t, advice.at("message").text(), r.words)
		if result := r.try(); !result.at("error").is("null") {
			t.Errorf("%q is advised, and gives %s", r.words, result.at("error"))
		}
	}
}

func TestEachRemedyThatABulkActionNamesIsAccepted(t *testing.T) {
	needsUserIDs(t)
	c, target := admin(t), newQueue(t)
	preview := func(name string, args ...vars) func() value {
		return func() value { return c.bulk(name, merged(args...), dryRun) }
	}
	refusal := func(name string, args ...vars) value {
		t.Helper()
		return preview(name, args...)().wantOutcome("REFUSED").at("error")
	}
	afterwards := func(first func(), then func() value) func() value {
		return func() value {
			first()
			return then()
		}
	}
	urgent, requeue := vars{"priority": 9}, vars{"requeue": true}

	plain, deep := c.all(filled(t, 3)), c.all(pagingQueue(t, 50))
	wantRemediesWork(t, preview("bulkChangePriority", plain, urgent)().wantNotice("PRIORITY_NOT_STORED"),
		remedy{"`requeue: true`", preview("bulkChangePriority", plain, urgent, requeue)})
	for _, advice := range []value{preview("bulkChangePriority", deep, urgent)().wantNotice("PRIORITY_NOT_STORED"), refusal("bulkChangePriority", deep, urgent, requeue)} {
		wantRemediesWork(t, advice, remedy{"bulkMove", preview("bulkMove", deep, to(target))})
	}
	wantRemediesWork(t, refusal("bulkChangePriority", plain, urgent, paced), remedy{"Leave `pace` out", preview("bulkChangePriority", plain, urgent)})

	if artemis.AtLeast("2.53.0") {
		busy := pagingQueue(t, 50)
		hold(t, busy, 0)
		wantRemediesWork(t, refusal("bulkChangePriority", c.all(busy), urgent),
			remedy{"`holdDeliveries: true`", preview("bulkChangePriority", c.all(busy), urgent, options(holding))})
		wantRemediesWork(t, refusal("bulkDelete", c.all(busy), paced),
			remedy{"`holdDeliveries: true`", preview("bulkDelete", c.all(busy), pace(nil, holding))},
			remedy{"queuePause", afterwards(func() { c.mutate("queuePause", c.named(busy)).succeeded() }, preview("bulkDelete", c.all(busy), paced))})
	}

	nameless := newQueue(t, message{NoUserID: true}, scheduled(message{NoUserID: true}))
	hold(t, nameless, 0)
	namelessDead := newQueue(t, failedIn(target), scheduled(message{NoUserID: true}))
	hold(t, namelessDead, 0)
	wantRemediesWork(t, refusal("bulkRetry", c.all(namelessDead)), remedy{"`holdDeliveries: true`", preview("bulkRetry", c.all(namelessDead), options(holding))})
	wantRemediesWork(t, refusal("bulkDelete", c.all(nameless), paced),
		remedy{"`holdDeliveries: true`", preview("bulkDelete", c.all(nameless), pace(nil, holding))},
		remedy{"bulkDeliverNow", afterwards(func() { c.finish("bulkDeliverNow", c.all(nameless)) }, preview("bulkDelete", c.all(nameless), paced))})

	lasting := createQueue(t, localbroker.Queue{NonDestructive: true})
	check(t, artemis.SetAddressSettings(t.Context(), lasting, vars{"deadLetterAddress": target}))
	send(t, lasting, tagged("a"))
	wantRemediesWork(t, refusal("bulkMove", c.all(lasting), to(target)), remedy{"bulkDeadLetter in one go", preview("bulkDeadLetter", c.all(lasting))})
	wantRemediesWork(t, refusal("bulkDelete", c.all(lasting), paced), remedy{"Leave `pace`", preview("bulkDelete", c.all(lasting))})
	wantRemediesWork(t, refusal("bulkDelete", c.picked(lasting, c.picks(lasting, 0)...)), remedy{"a selector", preview("bulkDelete", c.where(lasting, "t = 'a'"))})
	wantRemediesWork(t, refusal("bulkChangePriority", c.all(lasting), urgent, requeue), remedy{"Leave `requeue` out", preview("bulkChangePriority", c.all(lasting), urgent)})
	preview("bulkChangePriority", c.all(lasting), urgent)().wantNotice("PRIORITY_NOT_STORED", "No change of order")

	homeless := c.all(newQueue(t, failedIn(unique("gone"))))
	wantRemediesWork(t, refusal("bulkRetry", homeless), remedy{"bulkMove", preview("bulkMove", homeless, to(target))})
	circular := newQueue(t)
	send(t, circular, failedIn(circular))
	wantRemediesWork(t, refusal("bulkRetry", c.all(circular)), remedy{"bulkMove", preview("bulkMove", c.all(circular), to(target))})
	send(t, circular, failedIn(target))
	wantRemediesWork(t, refusal("bulkRetry", c.all(circular)), remedy{"Give `pace`", preview("bulkRetry", c.all(circular), paced)})
	astray := c.all(newQueue(t, from(message{}, unique("elsewhere"), target)))
	wantRemediesWork(t, refusal("bulkRetry", astray), remedy{"Give `pace`", preview("bulkRetry", astray, paced)})
}
