package card

import (
	"fmt"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// MaxComment is the longest comment, in characters.
	MaxComment    = 500
	maxSubmit     = 24
	maxFormIntro  = 250
	commentPrompt = "Comment, which the agent receives"
)

// NeedsForm reports whether the decision must come with a reason code.
func NeedsForm(verb Verb, p store.Proposal) bool {
	return verb.Rejects() || p.Verdict.Tier == policy.Commit
}

func (b Builder) reasons(verb Verb) policy.ReasonCodes {
	if verb.Rejects() {
		return b.Policy.Reasons.Reject
	}
	return b.Policy.Reasons.Approve
}

// ReasonChoices offers reason codes.
func ReasonChoices(codes policy.ReasonCodes) []Choice {
	choices := make([]Choice, len(codes))
	for i, code := range codes {
		choices[i] = Choice{code.Code, clip(Visible(code.Label), MaxButtonLabel)}
	}
	return choices
}

// Form returns the form that asks for a decision's reason.
func (b Builder) Form(request Request, p store.Proposal) *Form {
	form := b.reasonForm(request, title(p))
	form.announceSigning(request, p)
	if label := Visible(p.Wording.Button); request.Verb == Approve && label != "" && clip(label, maxSubmit) == label {
		form.Submit = label
	}
	return form
}

func (b Builder) reasonForm(request Request, about string) *Form {
	reason := Field{Name: ReasonField, Label: "Reason", Choices: ReasonChoices(b.reasons(request.Verb))}
	return &Form{
		Token:  request.Token(),
		Title:  capitalize(string(request.Verb)),
		Submit: capitalize(string(request.Verb)),
		Intro:  prose(strong(clip(about, maxFormIntro))),
		Fields: []Field{reason, {Name: CommentField, Label: commentPrompt, Optional: true, MaxLength: MaxComment}},
	}
}

// Grounds are what a person gives with a decision.
type Grounds struct {
	Reason  policy.ReasonCode
	Comment string
}

// ReadForm returns what was entered in a decision's form, or what is wrong at each field.
func (b Builder) ReadForm(verb Verb, values map[FieldName]string) (_ Grounds, faults map[FieldName]string) {
	faults = map[FieldName]string{}
	reason, found := b.reasons(verb).Find(values[ReasonField])
	if !found {
		faults[ReasonField] = "Choose one of the reasons."
	}
	comment, fault := ReadComment(values)
	if fault != "" {
		faults[CommentField] = fault
	}
	return Grounds{reason, comment}, faults
}

// ReadComment returns a form's comment, or what is wrong with it.
func ReadComment(values map[FieldName]string) (comment, fault string) {
	comment = typedText(values[CommentField])
	if utf8.RuneCountInString(comment) > MaxComment {
		return "", fmt.Sprintf("Keep the comment to %d characters.", MaxComment)
	}
	return comment, ""
}
