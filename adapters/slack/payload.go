package slack

import (
	"cmp"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// payload is the part of an interaction that we use. slack-go's type would also decode the copy of the clicked
// message, which is costly, is never to be trusted, and fails the click if one block is misread.
type payload struct {
	Type slack.InteractionType `json:"type"`
	User struct {
		ID     string `json:"id"`
		TeamID string `json:"team_id"`
	} `json:"user"`
	Enterprise struct {
		ID string `json:"id"`
	} `json:"enterprise"`
	TriggerID   string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
	Container   struct {
		ChannelID   string `json:"channel_id"`
		MessageTS   string `json:"message_ts"`
		IsEphemeral bool   `json:"is_ephemeral"`
	} `json:"container"`
	Actions []struct {
		Type  slack.MessageElementType `json:"type"`
		Value card.Token               `json:"value"`
	} `json:"actions"`
	View submittedView `json:"view"`
}

// atHome reports whether the click was made in the Home tab, or in a form that was opened from there.
func (p *payload) atHome() bool {
	return p.View.Type == slack.VTHomeTab || p.View.CallbackID == fromHome
}

type submittedView struct {
	Type            slack.ViewType        `json:"type"`
	CallbackID      string                `json:"callback_id"`
	Title           slack.TextBlockObject `json:"title"`
	PrivateMetadata card.Token            `json:"private_metadata"`
	State           struct {
		Values map[card.FieldName]map[string]input `json:"values"` // by block, then by action
	} `json:"state"`
}

type input struct {
	Value          string `json:"value"`
	SelectedOption struct {
		Value string `json:"value"`
	} `json:"selected_option"`
}

// values never returns nil, which the gate would take for a press of a button.
func (v *submittedView) values() map[card.FieldName]string {
	values := make(map[card.FieldName]string, len(v.State.Values))
	for name, inputs := range v.State.Values {
		for _, entered := range inputs {
			values[name] = cmp.Or(entered.SelectedOption.Value, entered.Value)
		}
	}
	return values
}
