package ops

import (
	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
)

// What the write gate knows of each mutation. Those on one message are in
// message_kind.go, and the bulk actions in package plan.
var (
	groupReset     = gate.Action{Name: "groupReset", Permission: policy.MessagesWrite}
	messagePublish = gate.Action{Name: "messagePublish", Permission: policy.MessagesWrite}
	messagesImport = gate.Action{Name: "messagesImport", Permission: policy.MessagesWrite, NeedsAMQP: true}

	queueCreate = gate.Action{Name: "queueCreate", Permission: policy.QueuesWrite, Redirects: true}
	queueDelete = gate.Action{Name: "queueDelete", Permission: policy.QueuesWrite, AlwaysNeedsReason: true}
	queuePause  = gate.Action{Name: "queuePause", Permission: policy.QueuesWrite}
	queueResume = gate.Action{Name: "queueResume", Permission: policy.QueuesWrite}

	addressCreate = gate.Action{Name: "addressCreate", Permission: policy.QueuesWrite}
	addressDelete = gate.Action{Name: "addressDelete", Permission: policy.QueuesWrite, AlwaysNeedsReason: true}

	consumerClose   = gate.Action{Name: "consumerClose", Permission: policy.QueuesWrite, AlwaysNeedsReason: true}
	connectionClose = gate.Action{Name: "connectionClose", Permission: policy.QueuesWrite, AlwaysNeedsReason: true}

	divertCreate = gate.Action{Name: "divertCreate", Permission: policy.DivertsWrite, Redirects: true}
	divertUpdate = gate.Action{
		Name: "divertUpdate", Permission: policy.DivertsWrite, Redirects: true, Since: broker.SinceWholeDivertUpdate,
		OnOlder: "There an update leaves the broker unable to start. Delete the divert and create it again, or upgrade the broker.",
	}
	divertDelete = gate.Action{Name: "divertDelete", Permission: policy.DivertsWrite, AlwaysNeedsReason: true}

	transactionCommit   = gate.Action{Name: "transactionCommit", Permission: policy.TransactionsWrite, AlwaysNeedsReason: true}
	transactionRollback = gate.Action{Name: "transactionRollback", Permission: policy.TransactionsWrite, AlwaysNeedsReason: true}

	grantCreate       = gate.Action{Name: "grantCreate", Permission: policy.AccessManage}
	grantDelete       = gate.Action{Name: "grantDelete", Permission: policy.AccessManage}
	tokenCreate       = gate.Action{Name: "tokenCreate", Permission: policy.AccessManage}
	tokenRevoke       = gate.Action{Name: "tokenRevoke", Permission: policy.AccessManage}
	maskingRulePut    = gate.Action{Name: "maskingRulePut", Permission: policy.AccessManage}
	maskingRuleDelete = gate.Action{Name: "maskingRuleDelete", Permission: policy.AccessManage}
	policyApply       = gate.Action{Name: "policyApply", Permission: policy.AccessManage}
)
