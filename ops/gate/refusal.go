package gate

import (
	"fmt"
	"strings"
	"unicode"

	"fletch/policy"
	"fletch/report"
)

// Forbidden is the refusal for want of a permission at a place.
func Forbidden(need policy.Permission, place policy.Place) *report.Error {
	where := ""
	switch {
	case place.Queue != "":
		where = fmt.Sprintf(" on the queue %q of broker %q", place.Queue, place.Broker)
	case place.Address != "":
		where = fmt.Sprintf(" on the address %q of broker %q", place.Address, place.Broker)
	case place.Broker != "":
		where = fmt.Sprintf(" on all queues of broker %q", place.Broker)
	}
	return report.Errorf(report.Forbidden, "This needs the permission %s%s, and none of your grants gives it. Ask someone who manages access.", need, where)
}

// NoBroker is the error for a broker that is not configured, or that must seem so.
func NoBroker(name string) *report.Error {
	return report.Errorf(report.NotFound, "There is no broker %q that you may view. `brokers` lists them.", name).On("broker")
}

// IsBlank reports whether a person would see nothing in the text.
func IsBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
