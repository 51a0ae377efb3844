package policy

import "time"

// The kinds of subject. A grant is made to one of the first three.
const (
	userPrefix    = "user:"
	groupPrefix   = "group:"
	tokenPrefix   = "token:"
	commandPrefix = "cli:"
)

// Caller is who is asking. The zero Caller may do nothing.
type Caller struct {
	Subject string
	Groups  []string
	// GroupsLeftOut is set for a user who has groups that their token does not list.
	GroupsLeftOut bool
	// Until is when a user's sign-in ends, or zero.
	Until time.Time
	// Address and RequestID go into the trail.
	Address   string
	RequestID string

	// local marks someone who has the database itself in hand.
	local bool
	// held is set on a caller who stands for everyone with these rights.
	held *Rights
}

// Local returns the caller of a command that is run beside the database. It
// may manage access and read the trail, as it could with any SQL client.
func Local(user string) Caller {
	return Caller{Subject: commandPrefix + user, local: true}
}

// TokenSubject returns the subject that a token signs in as.
func TokenSubject(name string) string { return tokenPrefix + name }

// subjects lists every name under which a grant reaches the caller.
func (c Caller) subjects() []string {
	subjects := []string{c.Subject}
	for _, group := range c.Groups {
		subjects = append(subjects, groupPrefix+group)
	}
	return subjects
}
