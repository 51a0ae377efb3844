// Package audit keeps the trail of who did what. Entries are never changed, and each is chained to
// the one before by a hash. Only a prune takes any out, into an archive that the chain still proves.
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

// longestIndexed is that for an indexed column: PostgreSQL refuses a key of over 2,704 bytes.
const longestIndexed = 2048

// Entry is one line of the trail. A write that goes ahead leaves two: its
// intent, with the outcome Started, and then its outcome. A refusal leaves one.
// Text that does not apply is empty.
//
// Its JSON is the format of exports and of the log.
type Entry struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// IntentID is set on the outcome of a write that went ahead.
	IntentID     int64  `json:"intentId,omitempty"`
	Actor        string `json:"actor"`
	Action       string `json:"action"`
	Environment  string `json:"environment,omitempty"`
	Broker       string `json:"broker,omitempty"`
	Queue        string `json:"queue,omitempty"`
	Address      string `json:"address,omitempty"`
	BulkActionID string `json:"bulkActionId,omitempty"`
	// Rules names the masking rules that were involved.
	Rules     []string       `json:"rules"`
	Reason    string         `json:"reason,omitempty"`
	Outcome   report.Outcome `json:"outcome"`
	ErrorCode report.Code    `json:"errorCode,omitempty"`
	// Detail is a JSON object. It never holds a body or a property's value.
	Detail        json.RawMessage `json:"detail"`
	ClientAddress string          `json:"clientAddress,omitempty"`
	RequestID     string          `json:"requestId,omitempty"`
	Hash          string          `json:"hash"`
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
	Hash          string         `db:"hash"`
}

const (
	columns = `id, time, intent_id, actor, action, environment, broker, queue, address, bulk_action_id,
		rules, reason, outcome, error_code, detail, client_address, request_id, hash`
	selectRows = "SELECT " + columns + " FROM audit_entries"
)

// values is the row's columns in their order, but for the hash. That is made of these, so they can never change.
func (r row) values() []any {
	return []any{
		r.ID, r.Time.UnixMilli(), r.IntentID, r.Actor, r.Action, r.Environment, r.Broker, r.Queue, r.Address, r.BulkActionID,
		r.Rules, r.Reason, string(r.Outcome), string(r.ErrorCode), r.Detail, r.ClientAddress, r.RequestID,
	}
}

func (e Entry) row() row {
	rules, _ := json.Marshal(append([]string{}, e.Rules...)) // only strings
	return row{
		IntentID: e.IntentID, Actor: clip(e.Actor, longestIndexed), Action: e.Action, Environment: Clip(e.Environment), Broker: Clip(e.Broker),
		Queue: clip(e.Queue, longestIndexed), Address: clip(e.Address, longestIndexed), BulkActionID: e.BulkActionID, Rules: string(rules), Reason: Clip(e.Reason),
		Outcome: e.Outcome, ErrorCode: e.ErrorCode, Detail: string(e.Detail), ClientAddress: Clip(e.ClientAddress), RequestID: e.RequestID,
	}
}

// asStored is the inverse of row.entry, for an entry that has been through an export.
func (e Entry) asStored() row {
	rules, _ := json.Marshal(e.Rules) // only strings
	return row{
		ID: e.ID, Time: store.At(e.Time), IntentID: e.IntentID, Actor: e.Actor, Action: e.Action,
		Environment: e.Environment, Broker: e.Broker, Queue: e.Queue, Address: e.Address, BulkActionID: e.BulkActionID,
		Rules: string(rules), Reason: e.Reason, Outcome: e.Outcome, ErrorCode: e.ErrorCode, Detail: string(e.Detail),
		ClientAddress: e.ClientAddress, RequestID: e.RequestID, Hash: e.Hash,
	}
}

func (r row) entry() Entry {
	rules := []string{}
	_ = json.Unmarshal([]byte(r.Rules), &rules) // if it has been tampered with, Verify says so
	return Entry{
		ID: r.ID, Time: r.Time.UTC(), IntentID: r.IntentID, Actor: r.Actor, Action: r.Action,
		Environment: r.Environment, Broker: r.Broker, Queue: r.Queue, Address: r.Address, BulkActionID: r.BulkActionID,
		Rules: rules, Reason: r.Reason, Outcome: r.Outcome, ErrorCode: r.ErrorCode, Detail: json.RawMessage(r.Detail),
		ClientAddress: r.ClientAddress, RequestID: r.RequestID, Hash: r.Hash,
	}
}

// Clip makes a caller's text fit to store. Refusals are recorded too, so
// without it anyone with a token could fill the disk with one long name.
func Clip(text string) string { return clip(text, LongestText) }

func clip(text string, most int) string {
	if text = store.Text(text); len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
