package console

import (
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// The size of a text box, in lines and in the characters that a phone fits on one.
const (
	minRows   = 3
	maxRows   = 20
	rowLength = 40
)

// fieldView is a field with what it holds now, and what is wrong with that.
type fieldView struct {
	card.Field
	Value, Error string
}

// Fields returns those of the answer's form. One that has to be fixed keeps what was entered.
func (v proposalView) Fields() []fieldView {
	fields := make([]fieldView, len(v.Answer.Form.Fields))
	for i, field := range v.Answer.Form.Fields {
		value, entered := v.Entered[field.Name]
		if !entered || v.Answer.Kind != bot.FixForm {
			value = field.Initial
		}
		fields[i] = fieldView{Field: field, Value: value, Error: v.Answer.Errors[field.Name]}
	}
	return fields
}

// Rows is how many lines tall the field's box is.
func (f fieldView) Rows() int {
	return min(maxRows, max(minRows, 1+strings.Count(f.Value, "\n")+len(f.Value)/rowLength))
}

// DescribedBy lists the ids of the field's hint and error.
func (f fieldView) DescribedBy() string {
	var ids []string
	if f.Hint != "" {
		ids = append(ids, "hint-"+string(f.Name))
	}
	if f.Error != "" {
		ids = append(ids, "error-"+string(f.Name))
	}
	return strings.Join(ids, " ")
}
