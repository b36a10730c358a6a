package review

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
)

const (
	// maxInteractionAge is how late an interaction may arrive, as after a reconnection, and still count.
	maxInteractionAge = 15 * time.Minute
	// interactionClaimLife outlasts that, with room for the replicas' clocks to differ.
	interactionClaimLife = 2 * maxInteractionAge
)

// AnswerOnce calls handle, unless this or another replica has already taken the interaction. It then returns
// false, and the caller must send no answer. It returns within [bot.AnswerWithin].
func (h *Handler) AnswerOnce(
	ctx context.Context, in bot.Interaction, handle func(context.Context) bot.Answer,
) (bot.Answer, bool) {
	ours := true
	answer := h.answer(ctx, in.By, func(ctx context.Context, snap *engine.Snapshot) (bot.Answer, error) {
		now := snap.Now()
		if age := now.Sub(in.At); age > maxInteractionAge {
			// Its claim may be gone, so nothing says whether it was handled.
			age = age.Round(time.Second)
			return bot.Answer{}, fmt.Errorf("the interaction is %s old; if it is not, check the clock", age)
		}
		first, err := h.Store.ClaimInteraction(ctx, in.By.Platform, in.ID, now, in.At.Add(interactionClaimLife))
		if err != nil {
			// The platform takes only the first answer, so let a replica that has its database go first.
			<-ctx.Done()
			return bot.Answer{}, err
		}
		if !first {
			ours = false
			return bot.Answer{}, nil
		}
		return handle(ctx), nil
	})
	return answer, ours
}
