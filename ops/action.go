package ops

import (
	"fletch/broker"
	"fletch/mask"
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
	// takesOut is set for what sends messages elsewhere, and redirects for what can change where they flow.
	takesOut, redirects bool
	needsAMQP           bool
}

var (
	messageMove       = action{name: "messageMove", permission: policy.MessagesWrite, takesOut: true}
	messageCopy       = action{name: "messageCopy", permission: policy.MessagesWrite, takesOut: true, since: broker.SinceCopy, without: "Upgrade the broker."}
	messageRetry      = action{name: "messageRetry", permission: policy.MessagesWrite, takesOut: true}
	messageExpire     = action{name: "messageExpire", permission: policy.MessagesWrite, takesOut: true}
	messageDeadLetter = action{name: "messageDeadLetter", permission: policy.MessagesWrite, takesOut: true}
	messageDelete     = action{name: "messageDelete", permission: policy.MessagesDelete, alwaysNeedsReason: true}
	messageDeliverNow = action{name: "messageDeliverNow", permission: policy.MessagesWrite}
	messageResend     = action{name: "messageResend", permission: policy.MessagesWrite, takesOut: true, needsAMQP: true, alwaysNeedsReason: true}
	groupReset        = action{name: "groupReset", permission: policy.MessagesWrite}
	messagePublish    = action{name: "messagePublish", permission: policy.MessagesWrite}

	bulkMove           = action{name: "bulkMove", permission: policy.MessagesWrite, takesOut: true}
	bulkRetry          = action{name: "bulkRetry", permission: policy.MessagesWrite, takesOut: true}
	bulkExpire         = action{name: "bulkExpire", permission: policy.MessagesWrite, takesOut: true}
	bulkDeadLetter     = action{name: "bulkDeadLetter", permission: policy.MessagesWrite, takesOut: true}
	bulkDelete         = action{name: "bulkDelete", permission: policy.MessagesDelete, alwaysNeedsReason: true}
	bulkChangePriority = action{name: "bulkChangePriority", permission: policy.MessagesWrite}
	bulkDeliverNow     = action{name: "bulkDeliverNow", permission: policy.MessagesWrite}

	queueCreate = action{name: "queueCreate", permission: policy.QueuesWrite, redirects: true}
	queueDelete = action{name: "queueDelete", permission: policy.QueuesWrite, alwaysNeedsReason: true}
	queuePause  = action{name: "queuePause", permission: policy.QueuesWrite}
	queueResume = action{name: "queueResume", permission: policy.QueuesWrite}

	divertCreate = action{name: "divertCreate", permission: policy.DivertsWrite, redirects: true}
	divertUpdate = action{
		name: "divertUpdate", permission: policy.DivertsWrite, redirects: true, since: broker.SinceWholeDivertUpdate,
		without: "There an update leaves the broker unable to start. Delete the divert and create it again, or upgrade the broker.",
	}
	divertDelete = action{name: "divertDelete", permission: policy.DivertsWrite, alwaysNeedsReason: true}

	transactionCommit   = action{name: "transactionCommit", permission: policy.TransactionsWrite, alwaysNeedsReason: true}
	transactionRollback = action{name: "transactionRollback", permission: policy.TransactionsWrite, alwaysNeedsReason: true}

	grantCreate       = action{name: "grantCreate", permission: policy.AccessManage}
	grantDelete       = action{name: "grantDelete", permission: policy.AccessManage}
	tokenCreate       = action{name: "tokenCreate", permission: policy.AccessManage}
	tokenRevoke       = action{name: "tokenRevoke", permission: policy.AccessManage}
	maskingRulePut    = action{name: "maskingRulePut", permission: policy.AccessManage}
	maskingRuleDelete = action{name: "maskingRuleDelete", permission: policy.AccessManage}
	policyApply       = action{name: "policyApply", permission: policy.AccessManage}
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

// masking is the gate's check of the rules that bind the caller in the whole
// queue or on the whole broker. It returns those that refuse the action.
func (a action) masking(view mask.View, q broker.QueueRef) (mask.Rules, *report.Error) {
	switch {
	case a.takesOut:
		bound := view.Queue(q).Bound
		return bound, staysCovered(bound)
	case a.redirects:
		bound := view.Binding()
		return bound, bound.Refusal("binds you on this broker, and "+a.name+" could lead its messages to where it does not reach", "Ask")
	}
	return nil, nil
}

func staysCovered(bound mask.Rules) *report.Error {
	return bound.Refusal("hides part of such messages from you, so you cannot take them out from under it, whatever the destination", "Ask")
}

// supported is the gate's check of what the broker can do.
func (a action) supported(at *site) *report.Error {
	if at == nil || a.stored {
		return nil
	}
	switch health := at.poller.Health(); {
	case health.Problem != nil:
		return report.Coded(broker.NotSent(health.Problem))
	case a.needsAMQP && !at.conn.Reader.HasAMQP():
		return report.Errorf(report.Unsupported,
			"%s reads and sends whole messages, which the broker's management cannot. %s Or raise its management-message-attribute-size-limit to read the message, and publish a new one.", a.name, broker.NeedsAMQP)
	case health.Version.Before(a.since):
		return report.Errorf(report.Unsupported, "%s needs Artemis %s, and broker %q runs %s. %s", a.name, a.since, at.name, health.Version, a.without)
	}
	return nil
}

func (a action) needsReason(at *site) bool {
	return a.alwaysNeedsReason || at != nil && at.environment.Guarded && !a.stored
}
