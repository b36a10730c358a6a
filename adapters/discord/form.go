package discord

import (
	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

// labelComponent is newer than discordgo, whose inputs have keys that are illegal inside one.
const labelComponent discordgo.ComponentType = 18

type modal struct {
	CustomID   card.Token       `json:"custom_id"`
	Title      string           `json:"title"`
	Components []modalComponent `json:"components"`
}

// modalComponent is a text display, or a label with its input.
type modalComponent struct {
	Type    discordgo.ComponentType `json:"type"`
	Content string                  `json:"content,omitempty"`
	Label   string                  `json:"label,omitempty"`
	Hint    string                  `json:"description,omitempty"`
	Input   input                   `json:"component,omitzero"`
}

// input is a text box or a select.
type input struct {
	Type      discordgo.ComponentType  `json:"type"`
	CustomID  card.FieldName           `json:"custom_id"`
	Required  bool                     `json:"required"`
	Style     discordgo.TextInputStyle `json:"style,omitempty"`
	MaxLength int                      `json:"max_length,omitempty"`
	Value     string                   `json:"value,omitempty"`
	Options   []selectOption           `json:"options,omitempty"`
}

type selectOption struct {
	Value   string `json:"value"`
	Label   string `json:"label"`
	Default bool   `json:"default,omitempty"`
}

// newModal lays a form out. Discord labels the submit button itself. The intro counts as one of a modal's five
// parts, so it is left out if there are five fields.
func newModal(form *card.Form) modal {
	m := modal{CustomID: form.Token, Title: form.Title}
	if len(form.Intro) > 0 && len(form.Fields) < maxModalParts {
		intro := modalComponent{Type: discordgo.TextDisplayComponent, Content: inline(form.Intro)}
		m.Components = append(m.Components, intro)
	}
	for _, field := range form.Fields {
		labelled := modalComponent{Type: labelComponent, Label: field.Label, Hint: field.Hint, Input: newInput(field)}
		m.Components = append(m.Components, labelled)
	}
	return m
}

func newInput(field card.Field) input {
	in := input{CustomID: field.Name, Required: !field.Optional}
	if len(field.Choices) == 0 {
		in.Type, in.Style = discordgo.TextInputComponent, discordgo.TextInputParagraph
		in.MaxLength = field.MaxLength
		in.Value = field.Initial
		if field.OneLine {
			in.Style = discordgo.TextInputShort
		}
		return in
	}
	in.Type = discordgo.SelectMenuComponent
	for _, choice := range field.Choices {
		option := selectOption{Value: choice.Value, Label: choice.Label, Default: choice.Value == field.Initial}
		in.Options = append(in.Options, option)
	}
	return in
}
