package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
)

// rowFilter narrows one of the broker's lists of consumers, producers, sessions or connections.
type rowFilter struct {
	Field     string `json:"field"`
	Operation string `json:"operation"`
	Value     string `json:"value"`
}

var everyRow rowFilter

func rowsWith(field, value string) rowFilter { return rowFilter{field, "EQUALS", value} }

// listClients asks for one of those lists, whole, into a pointer to a slice.
func (id *identity) listClients(signature string, into any, only rowFilter) *call {
	options, _ := json.Marshal(only) // strings
	page := &struct{ Data any }{into}
	return id.server.operation(signature, &jsonText{page}, string(options), 1, math.MaxInt32)
}

// describedClient is what those lists say of whose a consumer or producer is.
type describedClient struct {
	Session, ClientID, User, ValidatedUser, Protocol, RemoteAddress string
}

func (d describedClient) user() string { return cmp.Or(d.ValidatedUser, d.User) }

// A client may name itself after the URL that it connects with, which can hold its password in two places.
var (
	passwordInLogin  = regexp.MustCompile(`(://[^/:@\s]*:)\S*@`)
	passwordInOption = regexp.MustCompile(`(?i)((?:password|passcode)=)[^;&,\s]*`)
)

func (d describedClient) clientID() string {
	text := passwordInOption.ReplaceAllString(d.ClientID, "${1}[hidden]")
	return passwordInLogin.ReplaceAllString(text, "${1}[hidden]@")
}

func groupBy[K comparable, T any](rows []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, row := range rows {
		k := key(row)
		groups[k] = append(groups[k], row)
	}
	return groups
}

// looseNumber is an integer that the broker writes now bare, now as a string.
type looseNumber int64

func (n *looseNumber) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseInt(string(bytes.Trim(data, `"`)), 10, 64)
	*n = looseNumber(value)
	return err
}
