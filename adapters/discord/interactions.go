package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// callbackWithin is how long Discord waits for an interaction's callback.
const callbackWithin = 3 * time.Second

var errRepeated = errors.New("the interaction was delivered before")

// interactions carries what people do to the gate and its answers back, for both transports.
type interactions struct {
	gate                   Gate
	applicationID, guildID string
}

func (a *Adapter) interactions(gate Gate) *interactions {
	return &interactions{gate: gate, applicationID: a.applicationID, guildID: a.guildID}
}

// callBack answers an interaction from the Gateway, which has no way of its own to carry the answer.
func (a *Adapter) callBack(ctx context.Context, interactions *interactions, raw []byte) {
	received, answer, err := interactions.handle(ctx, raw)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callbackWithin)
		defer cancel()
		err = a.api.respond(ctx, received, answer)
	}
	switch {
	case err == nil, errors.Is(err, errRepeated):
	case answeredElsewhere(received, err):
		a.log.Debug("suggestions reached Discord too late, or after another replica's", "error", err)
	default:
		a.log.Warn("an interaction from Discord went unanswered", "error", err)
	}
}

// answeredElsewhere reports whether Discord refused suggestions because it had others already. Discord uses either
// code for that.
func answeredElsewhere(received *interaction, err error) bool {
	code := errorCode(err)
	answered := code == discordgo.ErrCodeInteractionHasAlreadyBeenAcknowledged ||
		code == discordgo.ErrCodeUnknownInteraction
	return answered && received.Type == discordgo.InteractionApplicationCommandAutocomplete
}

// handle takes a payload that is known to come from Discord, and returns its one callback. It waits for the
// gate and never for Discord.
func (i *interactions) handle(ctx context.Context, raw []byte) (*interaction, callback, error) {
	var received interaction
	if err := json.Unmarshal(raw, &received); err != nil {
		return nil, callback{}, fmt.Errorf("read the interaction: %w", err)
	}
	if received.Type == discordgo.InteractionPing {
		return &received, callback{Type: discordgo.InteractionResponsePong}, nil
	}
	if received.ID == "" || received.userID() == "" {
		return nil, callback{}, errors.New("the interaction lacks an id or a user")
	}
	// Discord does not try again, so an interaction is seen through even if its connection closes.
	answer, err := i.ask(context.WithoutCancel(ctx), &received)
	return &received, answer, err
}

func (i *interactions) ask(ctx context.Context, received *interaction) (callback, error) {
	by := received.account()
	inOurServer := received.GuildID == i.guildID && received.Member != nil
	outsider := received.ApplicationID != i.applicationID || (!inOurServer && !received.onDirectMessage())
	click := bot.Click{By: by, Outsider: outsider, Token: received.Data.CustomID}
	invocation, focused := received.invocation()
	given := bot.Command{By: by, Outsider: outsider, Invocation: invocation}

	switch received.Type {
	case discordgo.InteractionMessageComponent:
		if received.onSharedMessage() {
			click.Channel = policy.Discord.Channel(received.ChannelID)
			if received.onDirectMessage() {
				click.Channel = by.Direct()
			}
			click.MessageID = received.Message.ID
		}
		return i.once(ctx, received, func(ctx context.Context) bot.Answer { return i.gate.Click(ctx, click) })
	case discordgo.InteractionModalSubmit:
		click.Values = received.values()
		return i.once(ctx, received, func(ctx context.Context) bot.Answer { return i.gate.Click(ctx, click) })
	case discordgo.InteractionApplicationCommand:
		return i.once(ctx, received, func(ctx context.Context) bot.Answer { return i.gate.Command(ctx, given) })
	case discordgo.InteractionApplicationCommandAutocomplete:
		// Suggestions change nothing, so every replica may offer them, and a keystroke costs no write.
		return suggestions(i.gate.Suggest(ctx, given, focused)), nil
	default:
		return callback{}, fmt.Errorf("unknown type of interaction: %d", received.Type)
	}
}

// once lets one replica handle the interaction. Every session of the Gateway gets it, and a signed request can be
// replayed to any replica. Acknowledging it first would pick one replica too, but no form can follow that.
func (i *interactions) once(
	ctx context.Context, received *interaction, handle func(context.Context) bot.Answer,
) (callback, error) {
	at, err := discordgo.SnowflakeTimestamp(received.ID)
	if err != nil {
		return callback{}, fmt.Errorf("read the interaction's id: %w", err)
	}
	answer, ours := i.gate.AnswerOnce(ctx, bot.Interaction{By: received.account(), ID: received.ID, At: at}, handle)
	if !ours {
		return callback{}, errRepeated
	}
	return answerTo(received, answer), nil
}
