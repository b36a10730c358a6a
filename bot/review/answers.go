package review

import (
	"fmt"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
)

func reply(format string, args ...any) bot.Answer {
	return bot.Answer{Kind: bot.Reply, Text: fmt.Sprintf(format, args...)}
}

// created is the reply to a click that has made a new proposal.
func created(id policy.ID, format string, args ...any) bot.Answer {
	answer := reply(format, args...)
	answer.Created = id
	return answer
}

func replyWith(c card.Card) bot.Answer { return bot.Answer{Kind: bot.Reply, Card: &c} }

// slip refuses a harmless mistake, such as a mistyped command. Unlike a [policy.Refusal], it is not audited.
func slip(format string, args ...any) bot.Answer {
	return bot.Answer{Kind: bot.Refused, Text: fmt.Sprintf(format, args...)}
}

func mistyped(usage string) bot.Answer { return slip("Nothing was done. Type it as: %s", usage) }

// refuse ends a step with a refusal that is audited.
func refuse(ground policy.Ground, format string, args ...any) (bot.Answer, *policy.Refusal) {
	return bot.Answer{}, policy.Refuse(ground, format, args...)
}

// cardsFor leaves out the link to the console for someone who is in it.
func cardsFor(snap *engine.Snapshot, viewer policy.Account) card.Builder {
	if viewer.Platform == policy.Console {
		return snap.Pages
	}
	return snap.Cards
}
