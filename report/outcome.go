package report

// Outcome is how a write ended.
type Outcome string

// The outcomes of a write.
const (
	Succeeded Outcome = "SUCCEEDED"
	// Started is a write whose intent is recorded, and whose end is not yet.
	Started Outcome = "STARTED"
	// Previewed is a dry run that would go ahead.
	Previewed Outcome = "PREVIEWED"
	// Refused promises that nothing changed.
	Refused Outcome = "REFUSED"
	// Failed is an error after which some of the work may have been done.
	Failed Outcome = "FAILED"
	// Unknown is a write that was sent and got no answer.
	Unknown Outcome = "UNKNOWN"
)
