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
	Input   input                   `json:"component,omitzero"`
}

// input is a text box or a select.
type input struct {
	Type      discordgo.ComponentType  `json:"type"`
	CustomID  card.FieldName           `json:"custom_id"`
	Required  bool                     `json:"required"`
	Style     discordgo.TextInputStyle `json:"style,omitempty"`
	MaxLength int                      `json:"max_length,omitempty"`
	Options   []selectOption           `json:"options,omitempty"`
}

type selectOption struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// newModal lays a form out. Discord words the submit button itself.
func newModal(form *card.Form) modal {
	m := modal{CustomID: form.Token, Title: form.Title}
	if len(form.Intro) > 0 {
		m.Components = append(m.Components, modalComponent{Type: discordgo.TextDisplayComponent, Content: inline(form.Intro)})
	}
	for _, field := range form.Fields {
		m.Components = append(m.Components, modalComponent{Type: labelComponent, Label: field.Label, Input: newInput(field)})
	}
	return m
}

func newInput(field card.Field) input {
	in := input{Type: discordgo.SelectMenuComponent, CustomID: field.Name, Required: !field.Optional}
	for _, choice := range field.Choices {
		in.Options = append(in.Options, selectOption(choice))
	}
	if len(in.Options) == 0 {
		in.Type, in.Style, in.MaxLength = discordgo.TextInputComponent, discordgo.TextInputParagraph, field.MaxLength
	}
	return in
}
