package card

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxComment    = 500
	maxSubmit     = 24
	maxFormIntro  = 250
	commentPrompt = "Comment, which the agent receives"
)

// NeedsForm reports whether the decision must come with a reason code.
func NeedsForm(verb Verb, p store.Proposal) bool {
	return verb == Reject || p.Verdict.Tier == policy.Commit
}

func (b Builder) reasons(verb Verb) policy.ReasonCodes {
	if verb == Reject {
		return b.Policy.Reasons.Reject
	}
	return b.Policy.Reasons.Approve
}

// Form returns the form that asks for a decision's reason.
func (b Builder) Form(request Request, p store.Proposal) *Form {
	reason := Field{Name: ReasonField, Label: "Reason"}
	for _, code := range b.reasons(request.Verb) {
		reason.Choices = append(reason.Choices, Choice{code.Code, clip(Visible(code.Label), MaxButtonLabel)})
	}
	form := &Form{
		Token:  request.Token(),
		Title:  capital(string(request.Verb)),
		Submit: capital(string(request.Verb)),
		Intro:  prose(strong(clip(title(p), maxFormIntro))),
		Fields: []Field{reason, {Name: CommentField, Label: commentPrompt, Optional: true, MaxLength: maxComment}},
	}
	if label := Visible(p.Wording.Button); request.Verb == Approve && label != "" && clip(label, maxSubmit) == label {
		form.Submit = label
	}
	return form
}

// ReadForm returns what was entered in a decision's form, or what is wrong at each field.
func (b Builder) ReadForm(verb Verb, values map[FieldName]string) (reason policy.ReasonCode, comment string, faults map[FieldName]string) {
	faults = map[FieldName]string{}
	reason, found := b.reasons(verb).Find(values[ReasonField])
	if !found {
		faults[ReasonField] = "Choose one of the reasons."
	}
	comment = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(values[CommentField], "\r\n", "\n"), "\ufffd"))
	if utf8.RuneCountInString(comment) > maxComment {
		faults[CommentField] = fmt.Sprintf("Keep the comment to %d characters.", maxComment)
	}
	return reason, comment, faults
}
