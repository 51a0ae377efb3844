package broker

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"fletch/report"
)

// Transaction is an XA branch that was prepared and has not been resolved.
type Transaction struct {
	// XID is the broker's Base64 form, and the only way to name it.
	XID string
	// GlobalID and Branch are text, or 0x and hexadecimal digits.
	GlobalID, Branch string
	FormatID         int
	// PreparedAt is zero if PreparedAtText cannot be read with certainty, and WhyNoTime then says why.
	PreparedAt                time.Time
	PreparedAtText, WhyNoTime string
	// Sends has one message for each queue that would get one.
	Sends, Receives []Message
	// MayHavePaged is set when it may hold more sends: the broker does not list those in page files.
	MayHavePaged bool
}

// Resolutions is the transactions that are in doubt, and those once resolved by hand, by their XIDs.
type Resolutions struct {
	InDoubt               int
	Committed, RolledBack []string
}

// Resolutions reads nothing of any message.
func (r *Reader) Resolutions(ctx context.Context) (Resolutions, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Resolutions{}, err
	}
	var prepared []string
	var all Resolutions
	err = r.c.read(ctx, id.server.operation("listPreparedTransactions()", &prepared),
		id.server.operation("listHeuristicCommittedTransactions()", &all.Committed),
		id.server.operation("listHeuristicRolledBackTransactions()", &all.RolledBack))
	all.InDoubt = len(prepared)
	return all, err
}

// InDoubt lists their XIDs, sorted. It is for the poller: it takes no lock, and waits behind no other read.
func (r *Reader) InDoubt(ctx context.Context) ([]string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var prepared []string
	err = r.c.poll(ctx, id.server.operation("listPreparedTransactions()", &prepared))
	for i, line := range prepared {
		if match := printedXID.FindStringSubmatch(line); match != nil {
			prepared[i] = match[1]
		}
	}
	slices.Sort(prepared)
	return prepared, err
}

// SendsByAddress counts the messages that will arrive at each address if these transactions are committed.
func SendsByAddress(transactions []Transaction) map[string]int {
	counts, seen := map[string]int{}, map[int64]bool{}
	for _, t := range transactions {
		for _, m := range t.Sends {
			if !seen[m.ID] {
				seen[m.ID] = true
				counts[BareAddress(m.Address)]++
			}
		}
	}
	return counts
}

type transactionRow struct {
	CreationTime string `json:"creation_time"`
	XID          string `json:"xid_as_base64"`
	FormatID     int    `json:"xid_format_id"`
	Messages     []struct {
		Operation  string  `json:"message_operation_type"`
		Type       string  `json:"message_type"`
		Properties flatRow `json:"message_properties"`
	} `json:"tx_related_messages"`
}

// Transactions reads the transactions in doubt with their messages, oldest first.
func (r *Reader) Transactions(ctx context.Context) ([]Transaction, error) {
	return onceForRows(ctx, r.c, "transactions", r.transactions)
}

func (r *Reader) transactions(ctx context.Context) ([]Transaction, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var details string
	var printed []string
	err = r.c.read(ctx, id.server.operation("listPreparedTransactionDetailsAsJSON()", &details), id.server.operation("listPreparedTransactions()", &printed))
	if err != nil || details == "" { // with none it says nothing, not []
		return nil, err
	}
	var rows []transactionRow
	if json.Unmarshal([]byte(details), &rows) != nil {
		return nil, report.Errorf(report.NoAnswer, "Broker %q lists its transactions in a shape that fletch does not know. Check that its version is supported.", id.broker)
	}
	clock, err := r.clock(ctx)
	if err != nil {
		return nil, err
	}
	everyAddress := mbean{id.addressPrefix(anyValue), errNoMBean}
	addresses, denied, err := readAllowed[struct{ Paging bool }](ctx, r.c.read, everyAddress, []string{"Paging", "Address"})
	paging := len(denied) > 0
	for _, a := range addresses {
		paging = paging || a.Paging
	}

	branchLengths := readBranchLengths(printed)
	var transactions []Transaction
	for _, row := range rows {
		if !slices.ContainsFunc(printed, func(line string) bool { return strings.Contains(line, row.XID) }) {
			continue // it was resolved between the two lists
		}
		t := Transaction{XID: row.XID, FormatID: row.FormatID, PreparedAtText: row.CreationTime, MayHavePaged: paging}
		t.Branch, t.GlobalID = splitXID(row.XID, branchLengths[row.XID])
		t.PreparedAt, t.WhyNoTime = clock.read(row.CreationTime, time.Now())
		for _, held := range row.Messages {
			held.Properties.notCore = held.Type == "N/A"
			m := held.Properties.message(InFlight, cutLimit{units: defaultCut, known: true})
			if strings.HasPrefix(held.Operation, "(+)") {
				t.Sends = append(t.Sends, m)
			} else {
				t.Receives = append(t.Receives, m)
			}
		}
		transactions = append(transactions, t)
	}
	return transactions, err
}

// printedXID finds a branch qualifier's bytes, between dots, in an id as Java prints it.
var printedXID = regexp.MustCompile(`base64: (\S+) .* bq:([-\d.]*) `)

// readBranchLengths finds where each XID's branch ends. The Base64 form does not
// say, and the details mangle ids that are not text.
func readBranchLengths(printed []string) map[string]int {
	lengths := map[string]int{}
	for _, line := range printed {
		if match := printedXID.FindStringSubmatch(line); match != nil {
			lengths[match[1]] = len(strings.FieldsFunc(match[2], func(r rune) bool { return r == '.' }))
		}
	}
	return lengths
}

// DecodeXID returns the bytes of an XID: its branch, its global id and four for its format.
func DecodeXID(xid string) (bytes []byte, ok bool) {
	bytes, err := base64.URLEncoding.DecodeString(xid)
	return bytes, err == nil && len(bytes) >= 4
}

func splitXID(xid string, branchLength int) (branch, global string) {
	bytes, ok := DecodeXID(xid)
	if !ok || branchLength > len(bytes)-4 {
		return "", ""
	}
	return textOrHex(bytes[:branchLength]), textOrHex(bytes[branchLength : len(bytes)-4])
}

func textOrHex(id []byte) string {
	if text := string(id); utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	return "0x" + hex.EncodeToString(id)
}

// ResolveTransaction commits or rolls back a transaction in doubt, and reports whether it was still there.
func (w *Writer) ResolveTransaction(ctx context.Context, xid string, commit bool) (found bool, err error) {
	id, err := w.identify(ctx)
	if err != nil {
		return false, err
	}
	signature := "rollbackPreparedTransaction(String)"
	if commit {
		signature = "commitPreparedTransaction(String)"
	}
	err = w.lockedWrite(ctx, id.server.operation(signature, &found, xid))
	return found, err
}

// HeldByTransactions counts the queue's messages that transactions in doubt have received.
func (r *Reader) HeldByTransactions(ctx context.Context, q QueueRef) (int64, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return 0, err
	}
	var read struct{ PreparedTransactionMessageCount int64 }
	err = r.c.read(ctx, ofQueue(q, func(q QueueRef) *call {
		return id.queue(q).attributes(&read, "PreparedTransactionMessageCount", "Name")
	}))
	return read.PreparedTransactionMessageCount, err
}
