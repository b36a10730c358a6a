package card

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// AnswerField holds the text of an answer, or the number of a choice.
	AnswerField FieldName = "answer"
	// maxAnswer is the longest answer, in characters.
	maxAnswer = 2000
)

// AnswerForm returns the form that asks the proposal's question.
func AnswerForm(request Request, p store.Proposal, question policy.Question) *Form {
	form := &Form{
		Token:  request.Token(),
		Title:  "Answer",
		Submit: "Send the answer",
		Intro:  prose(strong(clip(title(p), maxFormIntro))),
	}
	form.announceSigning(request, p)
	answer := Field{Name: AnswerField, Label: "Answer, which the agent receives"}
	if len(question.Choices) == 0 {
		answer.MaxLength = maxAnswer
		form.Fields = []Field{answer}
		return form
	}
	for i, choice := range question.Choices {
		answer.Choices = append(answer.Choices, formChoice(i+1, choice))
	}
	form.Fields = []Field{answer, {Name: CommentField, Label: commentPrompt, Optional: true, MaxLength: MaxComment}}
	return form
}

// formChoice numbers a label that must be cut, so that it can be found whole on the card.
func formChoice(number int, choice string) Choice {
	label := Visible(choice)
	if Width(label) > MaxButtonLabel {
		label = clip(choiceName(number)+": "+label, MaxButtonLabel)
	}
	return Choice{Value: strconv.Itoa(number), Label: label}
}

func choiceName(number int) string { return "Choice " + strconv.Itoa(number) }

// ReadAnswer returns what was entered in an [AnswerForm], or what is wrong at each field.
func ReadAnswer(
	question policy.Question, values map[FieldName]string,
) (answer string, _ Grounds, faults map[FieldName]string) {
	faults = map[FieldName]string{}
	if len(question.Choices) == 0 {
		answer = typedText(values[AnswerField])
		if answer == "" || utf8.RuneCountInString(answer) > maxAnswer {
			faults[AnswerField] = fmt.Sprintf("Write an answer of up to %d characters.", maxAnswer)
		}
		return answer, Grounds{}, faults
	}

	answer, offered := chosen(question, values[AnswerField])
	if !offered {
		faults[AnswerField] = "Choose one of the answers."
	}
	comment, fault := ReadComment(values)
	if fault != "" {
		faults[CommentField] = fault
	}
	return answer, Grounds{Comment: comment}, faults
}

func chosen(question policy.Question, value string) (choice string, offered bool) {
	number, err := strconv.Atoi(value)
	if err != nil || number < 1 || number > len(question.Choices) {
		return "", false
	}
	return question.Choices[number-1], true
}

func choiceRows(intent policy.Intent, wording policy.Wording) (rows []Row) {
	if intent.Question == nil {
		return nil
	}
	question := intent.Question.Scrubbed(wording.Secrets.Scrubber(intent.Args)) // a secret may have been added since
	for i, choice := range question.Choices {
		rows = append(rows, Row{Label: choiceName(i + 1), Text: prose(literal(choice))})
	}
	return rows
}

func answerRows(p store.Proposal) []Row {
	if p.Answer == "" {
		return nil
	}
	return []Row{{Label: "Answer", Block: visibleBlock(p.Answer)}}
}

// typedText tidies what someone typed into a form.
func typedText(text string) string {
	return strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\ufffd"))
}
