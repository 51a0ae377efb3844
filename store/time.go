package store

import (
	"database/sql/driver"
	"fmt"
	"time"
)

// Time is a moment as the tables hold it: milliseconds since the epoch, and
// NULL for the zero time.
type Time struct{ time.Time }

// At returns t as the tables hold it.
func At(t time.Time) Time { return Time{t} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	return t.UnixMilli(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		t.Time = time.Time{}
	case int64:
		t.Time = time.UnixMilli(value)
	default:
		return fmt.Errorf("a time is stored as %T", value)
	}
	return nil
}
