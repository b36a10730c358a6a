package bot

import (
	"errors"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// SignInPath is the console's page that a sign-in link opens. The ticket follows it.
const SignInPath = "/sign-in/"

// ErrBadTicket means that a sign-in link was never issued, is too old, or has been used.
var ErrBadTicket = errors.New("the sign-in link has expired or was already used")

// Email is what an OpenID Connect issuer says of a visitor.
type Email struct {
	Address  string
	Verified bool
}

// NotAdmittedError says why someone may not sign in, or may not change their passkeys.
type NotAdmittedError struct{ *policy.Refusal }

func (e NotAdmittedError) Error() string { return e.Text }

// Session is one sign-in to the console.
type Session struct {
	ID      policy.Digest
	Who     policy.Principal
	Expires time.Time
	// Browser is the same for all the sessions that one browser has begun. Signing out ends them all.
	Browser policy.Digest
	Proof   Proof
}
