package bot

import (
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

// AnswerWithin bounds the answer to a click, whatever hangs. Platforms allow three seconds.
const AnswerWithin = 2500 * time.Millisecond

// Click is a press of a button, or the submission of the form that it opened, as the platform vouches for it.
type Click struct {
	By policy.Account
	// Outsider is set when the delivery itself shows that By belongs to another workspace or server.
	Outsider bool
	Token    card.Token
	// Channel and MessageID name the shared message that was clicked. They are empty on the console, in a
	// private reply and for a form.
	Channel   policy.Channel
	MessageID string
	// Values holds what was entered in the form. It is nil for a press of a button.
	Values map[card.FieldName]string

	// Signed answers a [SigningRequest]. Only the console sets it.
	Signed *Signed
	// OnlyToSign is set if a link made the click. It can then lead to a form or a [SigningRequest], and never decides.
	OnlyToSign bool
}

// Command is a use of /countersign, as the platform vouches for it.
type Command struct {
	By policy.Account
	// Outsider is set when the delivery itself shows that By belongs to another workspace or server.
	Outsider bool
	command.Invocation
}

// Answer is for the eyes of the person who clicked or gave a command, and nobody else.
type Answer struct {
	Kind AnswerKind
	// Text is literal, and says what happened or why not.
	Text string
	// Card may come with a Reply or a refusal, below the text, which is then allowed to be empty. It fits the
	// person's platform. Its buttons work like any others, but a click on one names no channel or message.
	Card *card.Card
	// Form is set for OpenForm and for FixForm.
	Form *card.Form
	// Errors says, for FixForm, what is wrong at each field.
	Errors map[card.FieldName]string
	// Created is the proposal that an edit or an undo has made.
	Created policy.ID
	// Repeat is set on the refusal of a click whose person has already done just that, as in a double click.
	Repeat bool
	// Signing is set for Sign.
	Signing *SigningRequest
}

// AnswerKind says what an adapter does with an answer.
type AnswerKind string

// The kinds of answer.
const (
	Recorded AnswerKind = "recorded" // the decision is on disk; the card will show it, so chat need not show Text
	Refused  AnswerKind = "refused"  // show Text and Card privately
	Reply    AnswerKind = "reply"    // the same, for what went well; a command gets this or Refused
	OpenForm AnswerKind = "open_form"
	FixForm  AnswerKind = "fix_form"
	Sign     AnswerKind = "sign" // only on the console; Card, if set, takes the place of the proposal's own
)

// Interaction identifies a click, a form or a command that its platform may deliver to more than one replica.
type Interaction struct {
	By policy.Account
	// ID is the platform's own, and At is when the platform says that it happened.
	ID string
	At time.Time
}
