package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// interactions carries what people do to the gate and its answers back, for both transports.
type interactions struct {
	gate         Gate
	installation *installation
	replies      *replies
	homeTabs     *homeTabs
}

func (a *Adapter) interactions(gate Gate) *interactions {
	return &interactions{
		gate:         gate,
		installation: &a.installation,
		replies:      a.replies,
		homeTabs:     newHomeTabs(gate, a.api, a.replies),
	}
}

// acknowledgement answers a delivery. Its zero value says only that the delivery arrived.
type acknowledgement struct {
	payload any // a message, or what becomes of a submitted form
	// sendSeparately, unless nil, shows the same through the Web API, for a payload that is too large for a socket.
	sendSeparately func()
}

// handle takes a payload that is known to come from Slack. It waits for the gate and never for Slack.
func (i *interactions) handle(ctx context.Context, raw []byte) (acknowledgement, error) {
	var p payload
	if err := json.Unmarshal(raw, &p); err != nil {
		return acknowledgement{}, fmt.Errorf("read the payload: %w", err)
	}
	if p.User.ID == "" {
		return acknowledgement{}, errors.New("the payload names no user")
	}
	// Slack sends a click once, so it is seen through even if its connection closes.
	ctx = context.WithoutCancel(ctx)

	switch {
	case p.Type == slack.InteractionTypeViewSubmission:
		if next := i.submit(ctx, &p); next != nil {
			return i.afterSubmission(ctx, &p, next), nil
		}
	case p.Type == slack.InteractionTypeBlockActions && len(p.Actions) == 1 && p.Actions[0].Type == slack.METButton:
		i.press(ctx, &p)
	}
	return acknowledgement{}, nil
}

// afterSubmission carries the next step of a form. An empty acknowledgement closes the form, so a view that is
// sent separately opens as a new one.
func (i *interactions) afterSubmission(
	ctx context.Context, p *payload, next *slack.ViewSubmissionResponse,
) acknowledgement {
	ack := acknowledgement{payload: next}
	if next.View != nil {
		to := recipient{userID: p.User.ID, triggerID: p.TriggerID}
		ack.sendSeparately = func() { i.replies.open(ctx, to, next.View) }
	}
	return ack
}

func (i *interactions) press(ctx context.Context, p *payload) {
	click := i.click(p, p.Actions[0].Value)
	if clicked := p.Container; clicked.ChannelID != "" && !clicked.IsEphemeral {
		click.Channel = channelOf(clicked.ChannelID, click.By)
		click.MessageID = clicked.MessageTS
	}

	to := recipient{
		userID:      p.User.ID,
		channelID:   p.Container.ChannelID,
		responseURL: p.ResponseURL,
		triggerID:   p.TriggerID,
	}
	answer := i.decide(ctx, p, click)
	switch answer.Kind {
	case bot.Recorded:
	case bot.Refused, bot.Reply, bot.Sign:
		if p.atHome() { // which has no conversation to answer in
			i.replies.open(ctx, to, answerView(answerTitle, answer))
		} else {
			i.replies.tell(ctx, to, privateMessages(answer)...)
		}
	case bot.OpenForm, bot.FixForm:
		i.replies.open(ctx, to, formView(answer.Form, p.atHome()))
	}
}

func (i *interactions) submit(ctx context.Context, p *payload) *slack.ViewSubmissionResponse {
	click := i.click(p, p.View.PrivateMetadata)
	click.Values = p.View.values()

	answer := i.decide(ctx, p, click)
	switch answer.Kind {
	case bot.Recorded:
		return nil
	case bot.OpenForm:
		return slack.NewUpdateViewSubmissionResponse(formView(answer.Form, p.atHome()))
	case bot.FixForm:
		return fieldErrors(&p.View, answer.Errors)
	default:
		return slack.NewUpdateViewSubmissionResponse(answerView(p.View.Title.Text, answer))
	}
}

// decide hands the click to the gate. The Home tab then shows what came of one that was made there, unless
// a form has yet to be filled in.
func (i *interactions) decide(ctx context.Context, p *payload, click bot.Click) bot.Answer {
	answer := i.gate.Click(ctx, click)
	if p.atHome() && answer.Kind != bot.OpenForm && answer.Kind != bot.FixForm {
		i.homeTabs.refresh(ctx, p.User.ID)
	}
	return answer
}

func (i *interactions) click(p *payload, token card.Token) bot.Click {
	self, known := i.installation.known()
	return bot.Click{
		By:       policy.Account{Platform: policy.Slack, ID: p.User.ID},
		Outsider: known && self.excludes(p.User.TeamID, p.Enterprise.ID), // not `team`, which is ours in a press
		Token:    token,
	}
}

// fieldErrors puts each problem under its input. Slack shows none if one names an input that the view lacks,
// as a view opened by an earlier release may; they then take the form's place.
func fieldErrors(view *submittedView, problems map[card.FieldName]string) *slack.ViewSubmissionResponse {
	byBlock := make(map[string]string, len(problems))
	for name, problem := range problems {
		if _, shown := view.State.Values[name]; !shown {
			all := strings.Join(slices.Sorted(maps.Values(problems)), "\n")
			refusal := answerView(view.Title.Text, bot.Answer{Kind: bot.Refused, Text: all})
			return slack.NewUpdateViewSubmissionResponse(refusal)
		}
		byBlock[string(name)] = problem
	}
	return slack.NewErrorsViewSubmissionResponse(byBlock)
}
