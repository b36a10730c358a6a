package slack

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// answerTitle is the title of an answer that does not follow a form.
const answerTitle = "Countersign"

// formView lays a form out as a modal. Each input's block and action carry the field's name.
func formView(form *card.Form, atHome bool) *slack.ModalViewRequest {
	var blocks []slack.Block
	if len(form.Intro) > 0 {
		var intro richText
		intro.writeSpans(form.Intro)
		blocks = append(blocks, intro.block())
	}
	for _, field := range form.Fields {
		blocks = append(blocks, inputBlock(field))
	}
	view := &slack.ModalViewRequest{
		Type:            slack.VTModal,
		Title:           plainText(form.Title),
		Submit:          plainText(form.Submit),
		Blocks:          slack.Blocks{BlockSet: blocks},
		PrivateMetadata: string(form.Token),
	}
	if atHome {
		view.CallbackID = fromHome
	}
	return view
}

func inputBlock(field card.Field) slack.Block {
	input := slack.NewInputBlock(string(field.Name), plainText(field.Label), nil, inputElement(field))
	if field.Hint != "" {
		input.Hint = plainText(field.Hint)
	}
	return input.WithOptional(field.Optional)
}

func inputElement(field card.Field) slack.BlockElement {
	if len(field.Choices) == 0 {
		return slack.NewPlainTextInputBlockElement(nil, string(field.Name)).
			WithMultiline(!field.OneLine).WithMaxLength(field.MaxLength).WithInitialValue(field.Initial)
	}
	menu := slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, string(field.Name))
	for _, choice := range field.Choices {
		option := slack.NewOptionBlockObject(choice.Value, plainText(choice.Label), nil)
		menu.Options = append(menu.Options, option)
		if choice.Value == field.Initial {
			menu.InitialOption = option
		}
	}
	return menu
}

// answerView takes the place of a submitted form, or answers a press in the Home tab. A card in it has no
// buttons, since Slack gives no way to answer a press in a modal privately.
func answerView(title string, answer bot.Answer) *slack.ModalViewRequest {
	var blocks []slack.Block
	switch {
	case answer.Text == "":
	case answer.Kind == bot.Refused:
		blocks = append(blocks, paragraph(card.Warning.Emoji()+" "+answer.Text))
	default:
		blocks = append(blocks, paragraph(answer.Text))
	}
	if answer.Card != nil {
		shown := *answer.Card
		shown.Buttons = nil
		blocks = append(blocks, cardBlocks(shown)...)
	}
	return &slack.ModalViewRequest{
		Type:   slack.VTModal,
		Title:  plainText(title),
		Close:  plainText("Close"),
		Blocks: slack.Blocks{BlockSet: blocks},
	}
}
