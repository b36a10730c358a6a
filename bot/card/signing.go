package card

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/store"
)

// SigningPath is followed by a button's token, in the address of the page on which its decision is signed.
const SigningPath = "/sign/"

// SigningLink sends someone in chat to the page on which they sign. It needs a public URL.
func (b Builder) SigningLink(request Request) Card {
	address := b.PublicURL.JoinPath(SigningPath, string(request.Token())).String()
	c := Card{Title: "This needs your passkey", Tone: Waiting, Status: "Nothing is recorded yet"}
	c.add(paragraph(Span{Style: Link, Text: "Read it and sign in the console", URL: address}))
	return c
}

// SigningSummary says what a signature stands for, and what is recorded with it.
func SigningSummary(request Request, statement store.Statement, answer string, grounds Grounds) Card {
	verb := "approve"
	if statement.Decision == store.Overriding {
		verb = "override"
	}
	covered := prose(plain("the proposal below, with the digest "), literal(statement.Digests[0].Short()))
	if count := len(statement.Digests); count > 1 {
		covered = prose(plain(english.Plural(count, "proposal", "") + " below, each by its digest"))
	}

	rows := []Row{{Label: "You " + verb, Text: covered}}
	if answer != "" {
		rows = append(rows, Row{Label: "Answer", Block: visibleBlock(answer)})
	}
	if grounds.Reason.Label != "" {
		rows = append(rows, Row{Label: "Reason", Text: prose(plain(Visible(grounds.Reason.Label)))})
	}
	rows = append(rows, Row{Label: "Sign by", Text: prose(moment(statement.ExpiresAt))})
	return Card{
		Title:    "Sign with your passkey",
		Sections: []Section{{Rows: rows}},
		Buttons:  []Button{{"Sign and " + verb, Primary, request.Token()}},
	}
}

var obstacleTexts = map[store.SigningObstacle]string{
	store.NoUsableURL: "Passkeys need a public_url that is https or on localhost. Ask the operator to set one.",
	store.NoSigner:    "Nobody who could approve it has a passkey. Ask the operator for an invitation.",
}

// obstacleRows say why a proposal that needs a signature has to wait.
func obstacleRows(p store.Proposal) []Row {
	if p.State != store.Pending || p.SigningObstacle == "" {
		return nil
	}
	return []Row{{Label: "Cannot be signed yet", Text: prose(plain(obstacleTexts[p.SigningObstacle]))}}
}

// announceSigning tells whoever fills in the form of an approval that a signature follows, if one does.
func (f *Form) announceSigning(request Request, proposals ...store.Proposal) {
	needsSignature := func(p store.Proposal) bool { return p.Verdict.NeedsSignature() }
	if !request.Verb.Rejects() && slices.ContainsFunc(proposals, needsSignature) {
		f.Intro = append(f.Intro, plain(" (after this form, you sign with your passkey)"))
	}
}

// signedWith names the passkey that signed a decision, if one did.
func signedWith(d store.Decision) Text {
	if d.Signature == nil {
		return nil
	}
	return prose(plain(", signed with passkey "), literal(d.Signature.Passkey.Fingerprint))
}
