package policy

import (
	"maps"
	"slices"
)

// Permission is one thing that a grant can allow.
type Permission string

// The permissions. docs/access.md says what each allows.
const (
	BrokerView           Permission = "broker.view"
	MessagesRead         Permission = "messages.read"
	MessagesReadUnmasked Permission = "messages.read.unmasked"
	MessagesWrite        Permission = "messages.write"
	MessagesDelete       Permission = "messages.delete"
	QueuesWrite          Permission = "queues.write"
	DivertsWrite         Permission = "diverts.write"
	TransactionsWrite    Permission = "transactions.write"
	AuditRead            Permission = "audit.read"
	AccessManage         Permission = "access.manage"
)

var permissions = []Permission{
	BrokerView, MessagesRead, MessagesReadUnmasked, MessagesWrite, MessagesDelete,
	QueuesWrite, DivertsWrite, TransactionsWrite, AuditRead, AccessManage,
}

// Admin is the role that holds every permission but MessagesReadUnmasked.
const Admin = "admin"

// roles gives each built-in role the roles and permissions that it holds.
// None holds MessagesReadUnmasked: that is always a grant of its own.
var roles = map[string][]string{
	"viewer": {string(BrokerView)},
	"reader": {"viewer", string(MessagesRead)},
	"operator": {
		"reader", string(MessagesWrite), string(MessagesDelete),
		string(QueuesWrite), string(DivertsWrite), string(TransactionsWrite),
	},
	"auditor": {string(AuditRead)},
	Admin:     {"operator", "auditor", string(AccessManage)},
}

// grantable lists what a grant may give: the roles, then the permissions.
func grantable() []string {
	names := slices.Sorted(maps.Keys(roles))
	for _, p := range permissions {
		names = append(names, string(p))
	}
	return names
}
