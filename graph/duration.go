package graph

import (
	"fmt"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/config"
	"fletch/report"
)

// MarshalDuration is the counterpart that gqlgen asks for.
func MarshalDuration(d time.Duration) graphql.Marshaler { return graphql.MarshalString(d.String()) }

// UnmarshalDuration takes what the configuration does: a number with its unit, or milliseconds.
func UnmarshalDuration(v any) (time.Duration, error) {
	text := fmt.Sprint(v)
	d, err := config.ParseDuration(text)
	if err != nil {
		return 0, report.Errorf(report.InvalidInput, `%.80q is not a Duration. Give one such as "1500ms", "30s" or "5m", or whole milliseconds as a number.`, text)
	}
	return d, nil
}
