package ops

import (
	"strconv"

	"fletch/audit"
	"fletch/report"
)

// parseID reads the id of a message, a grant or an entry of the trail.
func parseID(text, field string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, report.Invalid(field, "`%s` takes the number that fletch gave, digits only, and %q is not one.", field, audit.Clip(text))
	}
	return id, nil
}
