// Package audit keeps the trail of who did what. Entries are only ever added.
package audit

import (
	"encoding/json"
	"strings"
	"time"

	"fletch/report"
	"fletch/store"
)

// LongestText is the most bytes that an entry keeps of one name or reason.
const LongestText = 4096

// Entry is one line of the trail. A write that goes ahead leaves two: its
// intent, with the outcome Started, and then its outcome. A refusal leaves one.
// Text that does not apply is empty.
type Entry struct {
	ID   int64
	Time time.Time
	// IntentID is set on the outcome of a write that went ahead.
	IntentID     int64
	Actor        string
	Action       string
	Environment  string
	Broker       string
	Queue        string
	Address      string
	BulkActionID string
	// Rules names the masking rules that were involved.
	Rules     []string
	Reason    string
	Outcome   report.Outcome
	ErrorCode report.Code
	// Detail is a JSON object. It never holds a body or a property's value.
	Detail        json.RawMessage
	ClientAddress string
	RequestID     string
}

// row is an Entry as its table holds it.
type row struct {
	ID            int64          `db:"id"`
	Time          store.Time     `db:"time"`
	IntentID      int64          `db:"intent_id"`
	Actor         string         `db:"actor"`
	Action        string         `db:"action"`
	Environment   string         `db:"environment"`
	Broker        string         `db:"broker"`
	Queue         string         `db:"queue"`
	Address       string         `db:"address"`
	BulkActionID  string         `db:"bulk_action_id"`
	Rules         string         `db:"rules"`
	Reason        string         `db:"reason"`
	Outcome       report.Outcome `db:"outcome"`
	ErrorCode     report.Code    `db:"error_code"`
	Detail        string         `db:"detail"`
	ClientAddress string         `db:"client_address"`
	RequestID     string         `db:"request_id"`
}

const selectRows = `SELECT id, time, coalesce(intent_id, 0) AS intent_id, actor, action, environment, broker,
	queue, address, bulk_action_id, rules, reason, outcome, error_code, detail, client_address, request_id FROM audit_entries`

func (r row) entry() Entry {
	rules := []string{}
	_ = json.Unmarshal([]byte(r.Rules), &rules) // Record wrote it
	return Entry{
		Rules: rules, ID: r.ID, Time: r.Time.Time, IntentID: r.IntentID, Actor: r.Actor, Action: r.Action,
		Environment: r.Environment, Broker: r.Broker, Queue: r.Queue, Address: r.Address, BulkActionID: r.BulkActionID,
		Reason: r.Reason, Outcome: r.Outcome, ErrorCode: r.ErrorCode, Detail: json.RawMessage(r.Detail),
		ClientAddress: r.ClientAddress, RequestID: r.RequestID,
	}
}

// Clip makes a caller's text fit to store. Refusals are recorded too, so
// without it anyone with a token could fill the disk with one long name.
func Clip(text string) string {
	if len(text) > LongestText {
		text = strings.ToValidUTF8(text[:LongestText], "") + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
