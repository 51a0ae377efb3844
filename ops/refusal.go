package ops

import (
	"fmt"
	"strconv"

	"fletch/audit"
	"fletch/policy"
	"fletch/report"
)

// blame names the argument at fault in a coded error.
func blame(err error, field string) error {
	if coded := report.Coded(err); coded != nil {
		return coded.On(field)
	}
	return err
}

func invalid(field, format string, args ...any) *report.Error {
	return report.Errorf(report.InvalidInput, format, args...).On(field)
}

func forbidden(need policy.Permission, place policy.Place) *report.Error {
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

// parseID reads the id of a message, a grant or an entry of the trail.
func parseID(text, field string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, invalid(field, "`%s` takes the number that fletch gave, digits only, and %q is not one.", field, audit.Clip(text))
	}
	return id, nil
}
