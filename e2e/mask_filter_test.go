package e2e

import (
	"fmt"
	"testing"

	"fletch/devtools/localbroker"
)

func TestADryRunDoesNotTellWhetherAHiddenValueOfAFilterHasBeenGuessed(t *testing.T) {
	anyVersion(t)
	const filter = "card = '4111'"
	filtered, diverted, scratch := unique("topic"), newQueue(t), newQueue(t, texts("a")...)
	createQueue(t, localbroker.Queue{Name: filtered + ".sub", Address: filtered, Multicast: true, Filter: filter})
	createDivert(t, diverted, newQueue(t), true, filter)
	c := startFletch(t, oneEnvironment(configOf(open, artemis, fmt.Sprintf("amqp: %q", artemis.AMQPURL)))).admin(t)
	c.awaitState("ACTIVE")
	c.maskCards(filtered)

	publish := func(c client, address, guess string) value {
		return c.publish(address, merged(properties("card", guess), vars{"text": "a"}), dryRun)
	}
	resend := func(c client, address, guess string) value {
		edit := vars{"address": address, "setProperties": properties("card", guess)["properties"]}
		return c.mutate("messageResend", merged(c.first(scratch), vars{"edit": edit}, dryRun))
	}
	desk := c.seeing("*")
	for _, try := range []func(client, string, string) value{publish, resend} {
		for _, address := range []string{filtered, diverted} {
			right, wrong := try(c, address, "4111"), try(c, address, "4112")
			if right.String() != wrong.String() {
				t.Errorf("a right guess gives %s, and a wrong one %s", right, wrong)
			}
			right.wantNotice("FILTER_MASKED")
		}
		if told := try(desk, filtered, "4111"); told.String() == try(desk, filtered, "4112").String() {
			t.Errorf("an unmasked caller is told %s whether or not the filter passes the message", told)
		}
	}
}
