package ops

import (
	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// action is what the write gate knows of a mutation before it sees the arguments.
type action struct {
	// name is the mutation's, and the one in the trail.
	name       string
	permission policy.Permission
	// alwaysNeedsReason is set where a reason is needed outside guarded environments too.
	alwaysNeedsReason bool
	// since is the first Artemis that can do it, and without what to do on an older one.
	since   broker.Version
	without string
	// stored is set for what only stops a bulk action. It needs neither the broker nor a reason.
	stored bool
}

var (
	messageMove       = action{name: "messageMove", permission: policy.MessagesWrite}
	messageCopy       = action{name: "messageCopy", permission: policy.MessagesWrite, since: broker.SinceCopy, without: "Upgrade the broker."}
	messageRetry      = action{name: "messageRetry", permission: policy.MessagesWrite}
	messageExpire     = action{name: "messageExpire", permission: policy.MessagesWrite}
	messageDeadLetter = action{name: "messageDeadLetter", permission: policy.MessagesWrite}
	messageDelete     = action{name: "messageDelete", permission: policy.MessagesDelete, alwaysNeedsReason: true}
	messageDeliverNow = action{name: "messageDeliverNow", permission: policy.MessagesWrite}
	groupReset        = action{name: "groupReset", permission: policy.MessagesWrite}
	messagePublish    = action{name: "messagePublish", permission: policy.MessagesWrite}

	bulkMove           = action{name: "bulkMove", permission: policy.MessagesWrite}
	bulkRetry          = action{name: "bulkRetry", permission: policy.MessagesWrite}
	bulkExpire         = action{name: "bulkExpire", permission: policy.MessagesWrite}
	bulkDeadLetter     = action{name: "bulkDeadLetter", permission: policy.MessagesWrite}
	bulkDelete         = action{name: "bulkDelete", permission: policy.MessagesDelete, alwaysNeedsReason: true}
	bulkChangePriority = action{name: "bulkChangePriority", permission: policy.MessagesWrite}
	bulkDeliverNow     = action{name: "bulkDeliverNow", permission: policy.MessagesWrite}

	queueCreate = action{name: "queueCreate", permission: policy.QueuesWrite}
	queueDelete = action{name: "queueDelete", permission: policy.QueuesWrite, alwaysNeedsReason: true}
	queuePause  = action{name: "queuePause", permission: policy.QueuesWrite}
	queueResume = action{name: "queueResume", permission: policy.QueuesWrite}

	divertCreate = action{name: "divertCreate", permission: policy.DivertsWrite}
	divertUpdate = action{
		name: "divertUpdate", permission: policy.DivertsWrite, since: broker.SinceWholeDivertUpdate,
		without: "There an update leaves the broker unable to start. Delete the divert and create it again, or upgrade the broker.",
	}
	divertDelete = action{name: "divertDelete", permission: policy.DivertsWrite, alwaysNeedsReason: true}

	transactionCommit   = action{name: "transactionCommit", permission: policy.TransactionsWrite, alwaysNeedsReason: true}
	transactionRollback = action{name: "transactionRollback", permission: policy.TransactionsWrite, alwaysNeedsReason: true}

	grantCreate = action{name: "grantCreate", permission: policy.AccessManage}
	grantDelete = action{name: "grantDelete", permission: policy.AccessManage}
	tokenCreate = action{name: "tokenCreate", permission: policy.AccessManage}
	tokenRevoke = action{name: "tokenRevoke", permission: policy.AccessManage}
	policyApply = action{name: "policyApply", permission: policy.AccessManage}
)

// admit is the gate's first two checks: permission, then read-only. The site is
// nil for an action that concerns no broker.
func (a action) admit(permitted bool, at *site, place policy.Place) *report.Error {
	switch {
	case !permitted:
		return forbidden(a.permission, place)
	case at == nil:
		return nil
	case at.environment.ReadOnly:
		return report.Errorf(report.ReadOnly, "The environment %q has `readOnly: true` in fletch's configuration, so nothing on its brokers can be changed.", at.environment.Name)
	case at.readOnly:
		return report.Errorf(report.ReadOnly, "Broker %q has `readOnly: true` in fletch's configuration, so nothing on it can be changed.", at.name)
	}
	return nil
}

// supported is the gate's check of what the broker can do.
func (a action) supported(at *site) *report.Error {
	if at == nil || a.stored {
		return nil
	}
	switch health := at.poller.Health(); {
	case health.Problem != nil:
		return report.Coded(broker.NotSent(health.Problem))
	case health.Version.Before(a.since):
		return report.Errorf(report.Unsupported, "%s needs Artemis %s, and broker %q runs %s. %s", a.name, a.since, at.name, health.Version, a.without)
	}
	return nil
}

func (a action) needsReason(at *site) bool {
	return a.alwaysNeedsReason || at != nil && at.environment.Guarded && !a.stored
}
