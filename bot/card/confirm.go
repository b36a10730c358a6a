package card

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

// AlreadyRecorded opens the answer to a second press of a button whose first press worked.
const AlreadyRecorded = "Your decision is already recorded."

// Replaced stands above a successor, for someone who has just decided its predecessor.
const Replaced = "What you decided has been replaced by this proposal. Your decision does not carry over."

// Confirmation is a question that a page asks before it does something.
type Confirmation struct {
	Question    string
	Consequence string
	Submit      string
}

// ConfirmationForm returns the form that a page opens for a button which appears once a decision is made, and so
// may catch a click that was meant for Approve. It is nil for any other button.
func ConfirmationForm(request Request) *Form {
	form := func(question, consequence, submit string) *Form {
		return &Form{Token: request.Token(), Title: question, Intro: prose(plain(consequence)), Submit: submit}
	}
	switch request.Verb {
	case Undo:
		return form("Undo this?",
			"This proposes the reversal. Nothing changes until that is approved.", "Propose the undo")
	case Revoke:
		return form("Revoke this?",
			"What has not been sent yet will never run, and its agent is told.", "Revoke it")
	default:
		return nil
	}
}

// ConfirmSweeping returns what a page asks before a command that affects many proposals at once.
// It is nil for any other command.
func ConfirmSweeping(typed command.Invocation) *Confirmation {
	scope := cmp.Or(strings.Trim(typed.Args[command.Scope], "* "), policy.Everything.String())
	everything := strings.EqualFold(scope, policy.Everything.String())
	agent := typed.Args[command.Agent]
	switch {
	case typed.Surplus: // it will only be answered with its right form
		return nil
	case typed.Name == command.Pause && everything:
		return &Confirmation{
			Question:    "Pause everything?",
			Consequence: "New proposals of every agent are denied, and approved ones are held, until someone resumes.",
			Submit:      "Pause everything",
		}
	case typed.Name == command.Resume && everything:
		return &Confirmation{
			Question:    "End the pause of everything?",
			Consequence: "Whatever that pause holds back then runs at once.",
			Submit:      "End the pause",
		}
	case typed.Name == command.RejectAll && agent != "":
		return &Confirmation{
			Question:    "Reject all waiting proposals of " + Brief(agent) + "?",
			Consequence: "This covers each one that you could decide, and cannot be taken back.",
			Submit:      "Reject them all",
		}
	default:
		return nil
	}
}
