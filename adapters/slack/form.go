package slack

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// formView lays a form out as a modal. Each input's block and action carry the field's name.
func formView(form *card.Form) *slack.ModalViewRequest {
	var blocks []slack.Block
	if len(form.Intro) > 0 {
		var intro richText
		intro.writeSpans(form.Intro)
		blocks = append(blocks, intro.block())
	}
	for _, field := range form.Fields {
		input := slack.NewInputBlock(string(field.Name), plainText(field.Label), nil, inputElement(field))
		blocks = append(blocks, input.WithOptional(field.Optional))
	}
	return &slack.ModalViewRequest{
		Type:            slack.VTModal,
		Title:           plainText(form.Title),
		Submit:          plainText(form.Submit),
		Blocks:          slack.Blocks{BlockSet: blocks},
		PrivateMetadata: string(form.Token),
	}
}

func inputElement(field card.Field) slack.BlockElement {
	if len(field.Choices) == 0 {
		return slack.NewPlainTextInputBlockElement(nil, string(field.Name)).WithMultiline(true).WithMaxLength(field.MaxLength)
	}
	options := make([]*slack.OptionBlockObject, len(field.Choices))
	for i, choice := range field.Choices {
		options[i] = slack.NewOptionBlockObject(choice.Value, plainText(choice.Label), nil)
	}
	return slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, string(field.Name), options...)
}

// noticeView takes the place of a form whose submission was refused.
func noticeView(title, text string) *slack.ModalViewRequest {
	return &slack.ModalViewRequest{
		Type:   slack.VTModal,
		Title:  plainText(title),
		Close:  plainText("Close"),
		Blocks: slack.Blocks{BlockSet: []slack.Block{paragraph(card.Warning.Emoji() + " " + text)}},
	}
}
