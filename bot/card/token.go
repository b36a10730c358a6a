package card

import (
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
	Approve Verb = "approve"
	Reject  Verb = "reject"
)

// Request is the meaning of a token. The digest binds the click to what the card showed.
type Request struct {
	Verb     Verb
	Proposal policy.ID
	Digest   policy.Digest
}

// Token encodes the request.
func (r Request) Token() Token {
	return Token(string(r.Verb) + ":" + string(r.Proposal) + ":" + r.Digest.Hex())
}

// Parse decodes the token, and reports whether it has the form of one.
func (t Token) Parse() (Request, bool) {
	verb, rest, _ := strings.Cut(string(t), ":")
	idText, hex, _ := strings.Cut(rest, ":")
	id, validID := policy.ParseID(idText)
	digest, validDigest := policy.ParseDigest(hex)
	request := Request{Verb(verb), id, digest}
	if !validID || !validDigest || (request.Verb != Approve && request.Verb != Reject) {
		return Request{}, false
	}
	return request, true
}
