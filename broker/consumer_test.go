package broker

import (
	"testing"
	"time"
)

func TestAConsumerIsStalledOnceItHasHeldMessagesAndAcknowledgedNoneForLong(t *testing.T) {
	now := time.UnixMilli(1_800_000_000_000)
	ago := func(seconds int64) int64 { return now.UnixMilli() - 1000*seconds }
	for name, test := range map[string]struct {
		row  attachedConsumer
		want bool
	}{
		"idle":                   {attachedConsumer{LastDeliveredTime: ago(900), LastAcknowledgedTime: ago(900)}, false},
		"just woken":             {attachedConsumer{MessagesInTransit: 1, LastDeliveredTime: ago(1), LastAcknowledgedTime: ago(900)}, false},
		"working off its buffer": {attachedConsumer{MessagesInTransit: 9, LastDeliveredTime: ago(900), LastAcknowledgedTime: ago(1)}, false},
		"hung":                   {attachedConsumer{MessagesInTransit: 9, LastDeliveredTime: ago(40), LastAcknowledgedTime: ago(50)}, true},
		"hung from the start":    {attachedConsumer{MessagesInTransit: 1, LastDeliveredTime: ago(40)}, true},
	} {
		if got := test.row.consumer(describedConsumer{}, now).Stalled(30 * time.Second); got != test.want {
			t.Errorf("%s: stalled is %t", name, got)
		}
	}
}

func TestAHungConsumerThatIsStillSentMoreShowsOverTwoReadings(t *testing.T) {
	var h holdings
	start := time.Now()
	h.followAll([]Consumer{{Queue: "a", Number: 1, InFlight: 1}, {Queue: "a", Number: 2, InFlight: 1}}, start)
	h.follow("b", nil, start)

	later := []Consumer{{Queue: "a", Number: 1, InFlight: 60}, {Queue: "a", Number: 2, InFlight: 1, Acknowledged: 59}}
	h.follow("a", later, start.Add(time.Minute))
	if !later[0].Stalled(time.Minute) || later[1].Stalled(time.Second) {
		t.Errorf("got %+v", later)
	}
}

func TestOldBrokersListsAreJoinedInOrderAndWithoutBrowsers(t *testing.T) {
	attached := func(id int64, browses bool) attachedConsumer {
		return attachedConsumer{sessionConsumer: sessionConsumer{"s", id}, QueueName: "a", BrowseOnly: browses, MessagesInTransit: id}
	}
	described := func(number looseNumber) describedConsumer {
		return describedConsumer{ID: number, Queue: "a", describedClient: describedClient{Session: "s"}}
	}
	got := joinConsumers(
		[]attachedConsumer{attached(2, false), attached(0, false), attached(1, true)},
		[]describedConsumer{described(11), described(12), described(10)}, time.Now())
	if len(got) != 2 || got[0].Number != 10 || got[1].Number != 12 || got[1].InFlight != 2 {
		t.Errorf("got %+v", got)
	}
}
