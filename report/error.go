// Package report holds the words that every layer answers in: coded errors,
// notices, counts and outcomes.
package report

import (
	"errors"
	"fmt"
)

// Code classifies an error. Clients branch on it, so a code is never renamed.
type Code string

// The error codes. docs/codes.md says when each is given.
const (
	Unauthenticated     Code = "UNAUTHENTICATED"
	Forbidden           Code = "FORBIDDEN"
	ReadOnly            Code = "READ_ONLY"
	ReasonRequired      Code = "REASON_REQUIRED"
	Masked              Code = "MASKED"
	InvalidInput        Code = "INVALID_INPUT"
	InvalidSelector     Code = "INVALID_SELECTOR"
	NotFound            Code = "NOT_FOUND"
	Conflict            Code = "CONFLICT"
	LimitExceeded       Code = "LIMIT_EXCEEDED"
	Unsupported         Code = "UNSUPPORTED"
	WouldLoseMessages   Code = "WOULD_LOSE_MESSAGES"
	NotRetryable        Code = "NOT_RETRYABLE"
	TooManyMatches      Code = "TOO_MANY_MATCHES"
	AlreadyResolved     Code = "ALREADY_RESOLVED"
	BrokerRefused       Code = "BROKER_REFUSED"
	BrokerBusy          Code = "BROKER_BUSY"
	BrokerUnreachable   Code = "BROKER_UNREACHABLE"
	NoAnswer            Code = "NO_ANSWER"
	ServerBusy          Code = "SERVER_BUSY"
	MessagesUnaccounted Code = "MESSAGES_UNACCOUNTED"
	Internal            Code = "INTERNAL"
)

// Error is a failure that is safe to show to the caller. Its message names the
// cause and the remedy. Any other error is logged, and shown as Internal.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Field is the argument at fault, if there is one.
	Field string `json:"field,omitempty"`
}

// Errorf returns an Error whose message is one or more whole sentences.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// On returns a copy of e that blames the given argument.
func (e *Error) On(field string) *Error {
	return &Error{Code: e.Code, Message: e.Message, Field: field}
}

// Exceeded returns the error for a passed limit. The name is the limit's key
// under `limits` in the configuration.
func Exceeded(name string, limit int, what string) *Error {
	return Errorf(LimitExceeded, "%s, and limits.%s allows %d. Ask for less, or have the limit raised.", what, name, limit)
}

// Coded returns the Error in err's chain, or nil.
func Coded(err error) *Error {
	coded, _ := errors.AsType[*Error](err)
	return coded
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	coded := Coded(err)
	return coded != nil && coded.Code == code
}

// ErrDatabaseAway marks the failure of a database that cannot be reached, or takes no writes.
var ErrDatabaseAway = errors.New("the database is away")

// Unexpected stands in for an error with no code, which only the log may hold.
func Unexpected(cause error, requestID string) *Error {
	if errors.Is(cause, ErrDatabaseAway) {
		return Errorf(Internal, "fletch's database was away: it did not answer, or was locked or full. "+
			"Try again once it is back. fletch's log has the cause, under the request id %s.", requestID)
	}
	return Errorf(Internal, "Something went wrong inside fletch. Its log has the cause, under the request id %s.", requestID)
}

// Invalid returns the error for an argument that is malformed.
func Invalid(field, format string, args ...any) *Error {
	return Errorf(InvalidInput, format, args...).On(field)
}

// Blame names the argument at fault in a coded error, and leaves any other as it is.
func Blame(err error, field string) error {
	if coded := Coded(err); coded != nil {
		return coded.On(field)
	}
	return err
}

// Explain gives an error as a sentence for a notice.
func Explain(err error) string {
	if coded := Coded(err); coded != nil {
		return coded.Message
	}
	return "The request was cut short."
}
