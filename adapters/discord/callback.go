package discord

import (
	"maps"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// reopenForm is needed because Discord closes a form on submission, and lets no form answer another.
const reopenForm = "Press the button again to reopen the form."

// callback is the one answer to an interaction. discordgo's own sends the keys of every kind at once, and
// drops an empty list of suggestions.
type callback struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data any                               `json:"data,omitempty"`
}

// answerTo picks a callback that shows the answer and is legal for the interaction.
func answerTo(received *interaction, answer bot.Answer) callback {
	hasForm := answer.Kind == bot.OpenForm || answer.Kind == bot.FixForm
	switch {
	case answer.Kind == bot.Recorded && received.Message != nil:
		return callback{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	case hasForm && received.Type == discordgo.InteractionModalSubmit:
		return privately(formFaults(answer), nil)
	case hasForm:
		return callback{Type: discordgo.InteractionResponseModal, Data: newModal(answer.Form)}
	default:
		return privately(answer.Text, answer.Card)
	}
}

func privately(text string, c *card.Card) callback {
	m := emptyMessage()
	if c != nil {
		m.Embeds = cardEmbeds(*c)
		m.Components = buttonRows(c.Buttons)
	}
	m.Flags = discordgo.MessageFlagsEphemeral
	m.Content = inline(card.Text{{Style: card.Plain, Text: text}})
	if card.Width(m.Content) > maxContent {
		long := newLayout(toneColours[card.Neutral])
		long.box(text)
		m.Content = ""
		m.Embeds = append(long.embeds, m.Embeds...)
	}
	return callback{Type: discordgo.InteractionResponseChannelMessageWithSource, Data: m}
}

// formFaults lists what is wrong, a field to a line in the form's order, and then what belongs to no field.
func formFaults(answer bot.Answer) string {
	var lines []string
	if answer.Text != "" {
		lines = append(lines, answer.Text)
	}
	unplaced := maps.Clone(answer.Errors)
	for _, field := range answer.Form.Fields {
		if fault, found := unplaced[field.Name]; found {
			lines = append(lines, field.Label+": "+fault)
			delete(unplaced, field.Name)
		}
	}
	return strings.Join(slices.Concat(lines, slices.Sorted(maps.Values(unplaced)), []string{reopenForm}), "\n")
}

// suggestions leaves out a choice that Discord would refuse, since that would lose all the others too.
func suggestions(choices []card.Choice) callback {
	offered := []discordgo.ApplicationCommandOptionChoice{}
	for _, choice := range choices {
		fits := card.Width(choice.Value) <= maxChoiceText && card.Width(choice.Label) <= maxChoiceText
		if fits && len(offered) < maxChoices {
			offered = append(offered, discordgo.ApplicationCommandOptionChoice{Name: choice.Label, Value: choice.Value})
		}
	}
	return callback{Type: discordgo.InteractionApplicationCommandAutocompleteResult, Data: struct {
		Choices []discordgo.ApplicationCommandOptionChoice `json:"choices"`
	}{offered}}
}
