package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// rememberedInteractions is far more than people can cause while a signature is good.
	rememberedInteractions = 1 << 14
	// callbackWithin is how long Discord waits for an interaction's callback.
	callbackWithin = 3 * time.Second
)

var errRepeated = errors.New("the interaction was delivered before")

// interactions carries what people do to the gate and its answers back, for both transports.
type interactions struct {
	gate                   Gate
	applicationID, guildID string
	seen                   *lru.Cache[string, struct{}]
}

func (a *Adapter) interactions(gate Gate) *interactions {
	seen, _ := lru.New[string, struct{}](rememberedInteractions) // fails only for a size below one
	return &interactions{gate: gate, applicationID: a.applicationID, guildID: a.guildID, seen: seen}
}

// callBack answers an interaction from the Gateway, which has no way of its own to carry the answer.
func (a *Adapter) callBack(ctx context.Context, interactions *interactions, raw []byte) {
	received, answer, err := interactions.handle(ctx, raw)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callbackWithin)
		defer cancel()
		err = a.api.respond(ctx, received, answer)
	}
	if err != nil && !errors.Is(err, errRepeated) {
		a.log.Warn("an interaction from Discord went unanswered", "error", err)
	}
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
	if repeated, _ := i.seen.ContainsOrAdd(received.ID, struct{}{}); repeated {
		return nil, callback{}, errRepeated
	}
	// Discord sends an interaction once, so it is seen through even if its connection closes.
	answer, err := i.ask(context.WithoutCancel(ctx), &received)
	return &received, answer, err
}

func (i *interactions) ask(ctx context.Context, received *interaction) (callback, error) {
	by := policy.Account{Platform: policy.Discord, ID: received.userID()}
	outsider := received.ApplicationID != i.applicationID || received.GuildID != i.guildID || received.Member == nil
	click := bot.Click{By: by, Outsider: outsider, Token: received.Data.CustomID}
	invocation, focused := received.invocation()
	given := bot.Command{By: by, Outsider: outsider, Invocation: invocation}

	switch received.Type {
	case discordgo.InteractionMessageComponent:
		if received.onSharedMessage() {
			click.Channel, click.MessageID = policy.Discord.Channel(received.ChannelID), received.Message.ID
		}
		return answerTo(received, i.gate.Click(ctx, click)), nil
	case discordgo.InteractionModalSubmit:
		click.Values = received.values()
		return answerTo(received, i.gate.Click(ctx, click)), nil
	case discordgo.InteractionApplicationCommand:
		return answerTo(received, i.gate.Command(ctx, given)), nil
	case discordgo.InteractionApplicationCommandAutocomplete:
		return suggestions(i.gate.Suggest(ctx, given, focused)), nil
	default:
		return callback{}, fmt.Errorf("unknown type of interaction: %d", received.Type)
	}
}
