package broker

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"fletch/report"
)

// longestQuote bounds what an error repeats of the broker's own words.
const longestQuote = 300

var (
	errNoMBean = errors.New("no such MBean")
	amqCode    = regexp.MustCompile(`AMQ\d{6}`)
)

// allowIt is the remedy for a denial.
const allowIt = "Allow it in the broker's management.xml and jolokia-access.xml."

// denial is the error for a call that the broker's own access rules forbid.
type denial struct{ error }

func (d denial) Unwrap() error { return d.error }

// harmless holds the errors that the broker raises before it has changed
// anything. They are known by code, since the exception's class varies.
var harmless = map[string]struct {
	code report.Code
	text string
}{
	"AMQ229245": {report.BrokerBusy, "is busy with another management task, such as a bulk action, and did nothing. Try again when that has ended."},
	"AMQ229020": {report.InvalidSelector, "cannot parse the selector. Simplify it."},
	"AMQ229049": {report.NotFound, "no longer has the target queue. Choose another."},
	"AMQ229017": {report.NotFound, "no longer has that queue."},
	"AMQ229012": {report.NotFound, "no longer has that divert."},
	"AMQ229231": {report.NotFound, "no longer has that divert."},
	"AMQ229019": {report.Conflict, "already has a queue or divert of that name. Choose another."},
	"AMQ229025": {report.Conflict, "will not delete a queue that has consumers. Stop them first."},
	"AMQ229203": {report.NotFound, "no longer has that address."},
	"AMQ229204": {report.Conflict, "already has an address of that name."},
	"AMQ229205": {report.Conflict, "will not delete an address that has a queue or a divert. Delete those first."},
	"AMQ229119": {report.BrokerRefused, "takes no new message, since its disk is over max-disk-usage. Free some space, or let its queues drain."},
	"AMQ229031": {report.BrokerRefused, "does not accept fletch's user as a producer. Configure a user that the broker itself knows."},
	"AMQ229032": {report.BrokerRefused, "does not give fletch's user the permission for this. Add it in the broker's security-settings."},
}

// harmlessToPublish holds the errors with which the broker turns a new message
// away. In the middle of a move the first can cost the message.
var harmlessToPublish = map[string]string{
	"AMQ229102": "has no room at that address. Let its queues drain, or raise its size limit.",
	"AMQ149005": "cannot store a message with properties this large. Put the data in the body.",
}

// callError explains the failure of one call.
func (c *client) callError(one *call, r reply, write bool) error {
	switch {
	case strings.HasSuffix(r.ErrorType, "InstanceNotFoundException") && one.missing != nil:
		return one.missing
	// Jolokia says this of a pattern whose every match went while it was read.
	case strings.Contains(r.Error, "No matching attributes") && errors.Is(one.missing, errNoMBean):
		return errNoMBean
	case r.Status == http.StatusForbidden && strings.Contains(r.Error, "Secure origin"):
		return c.problemf(Misconfigured, report.BrokerRefused,
			"refuses the Origin %s, because its scheme is https and the request reached Jolokia over http. "+
				"Write http:// in its origin (or --origin), or use an https URL. "+
				"Behind a proxy that ends TLS, add <ignore-scheme/> to cors in the broker's jolokia-access.xml.", c.access().Origin)
	case r.Status == http.StatusForbidden && strings.Contains(r.Error, "is not allowed to call this agent"):
		return c.problemf(Misconfigured, report.BrokerRefused,
			"refuses the Origin %s. Set its origin (or --origin) to one that allow-origin in the broker's jolokia-access.xml lists.", c.access().Origin)
	case r.Status == http.StatusForbidden, strings.HasSuffix(r.ErrorType, "SecurityException"):
		return denial{c.problemf(Misconfigured, report.BrokerRefused,
			"does not let the user %q do %s. %s", c.access().Username, one.describe(), allowIt)}
	}
	if known, ok := harmless[amqCode.FindString(r.Error)]; ok {
		return report.Errorf(known.code, "Broker %q %s", c.Name, known.text)
	}
	if text, ok := harmlessToPublish[amqCode.FindString(r.Error)]; ok && one.describe() == "sendMessage" {
		return report.Errorf(report.BrokerRefused, "Broker %q %s", c.Name, text)
	}
	err := report.Errorf(report.BrokerRefused, "Broker %q failed at %s, saying: %s. Its log has more.", c.Name, one.describe(), c.quote(r))
	if strings.Contains(r.Error, "Duplicate message detected") {
		err = report.Errorf(report.BrokerRefused,
			"Broker %q failed at %s, since a message has a duplicate id, as a restored or transferred one does, which a divert on its way has seen before. "+
				"It has stayed in its queue. Use a bulk action with `pace`, which passes no divert.", c.Name, one.describe())
	}
	if write {
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
	return err
}

// quote repeats the broker's words, up to where it starts to print a message.
func (c *client) quote(r reply) string {
	text := r.Error
	if text == "" {
		text = r.ErrorType
	}
	if password := c.access().Password.Reveal(); password != "" {
		text = strings.ReplaceAll(text, password, "[hidden]")
	}
	if at := printedMessage.FindStringIndex(text); at != nil {
		text = text[:at[0]] + "…"
	}
	if len(text) > longestQuote {
		text = strings.ToValidUTF8(text[:longestQuote], "") + "…"
	}
	return strings.TrimRight(text, ". ")
}

// printedMessage finds the start of a message or reference as Java prints it,
// with its properties.
var printedMessage = regexp.MustCompile(`\w*(Message|Reference|Properties)\w*\s*[\[({]`)
