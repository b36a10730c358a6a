package card

import (
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

// Token is what a button or form carries and hands back: at most 100 ASCII characters, opaque to adapters,
// and different for each button of a card. It is no credential; whoever sends one is checked afresh.
type Token string

// Verb is what a button asks for.
type Verb string

// The verbs.
const (
	Approve  Verb = "approve"
	Allow    Verb = "allow"
	Reject   Verb = "reject"
	LeaveOut Verb = "leave_out"
	Override Verb = "override"
	Edit     Verb = "edit"
	Escalate Verb = "escalate"
	Settle   Verb = "settle"
	Undo     Verb = "undo"
	Revoke   Verb = "revoke"
)

var verbs = []Verb{Approve, Allow, Reject, LeaveOut, Override, Edit, Escalate, Revoke, Settle, Undo}

// Approves reports whether the verb gives an approval.
func (v Verb) Approves() bool { return v == Approve || v == Allow }

// Rejects reports whether the verb says no.
func (v Verb) Rejects() bool { return v == Reject || v == LeaveOut }

// Request is the meaning of a token. The digest binds the click to what the card showed.
type Request struct {
	Verb     Verb
	Proposal policy.ID // or the shared card
	Digest   policy.Digest
	// Which tells apart the buttons of one verb, such as the overrides that were prepared for the proposal.
	Which int
}

// FromPrivateReply is the Which of a decision that was begun on a private copy of the card.
const FromPrivateReply = 1

// Token encodes the request.
func (r Request) Token() Token {
	token := string(r.Verb) + ":" + string(r.Proposal) + ":" + r.Digest.Hex()
	if r.Which != 0 {
		token += ":" + strconv.Itoa(r.Which)
	}
	return Token(token)
}

// Parse decodes the token, and reports whether it has the form of one.
func (t Token) Parse() (Request, bool) {
	verb, rest, _ := strings.Cut(string(t), ":")
	idText, rest, _ := strings.Cut(rest, ":")
	hex, which, _ := strings.Cut(rest, ":")
	id, validID := policy.ParseID(idText)
	digest, validDigest := policy.ParseDigest(hex)
	number, _ := strconv.ParseUint(which, 10, 31)
	request := Request{Verb(verb), id, digest, int(number)}
	isCanonical := strings.EqualFold(string(request.Token()), string(t))
	if !validID || !validDigest || !slices.Contains(verbs, request.Verb) || !isCanonical {
		return Request{}, false
	}
	return request, true
}
