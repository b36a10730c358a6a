package webhook

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const databaseAway = "Countersign's database is not answering. " +
	"Do not act without Countersign; repeat this same call, which is safe."

// problem gives each of the gate's errors its status, as an RFC 9457 document.
func (a *API) problem(err error) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready {
		return err
	}
	if invalid, ok := errors.AsType[*policy.InvalidError](err); ok {
		details := make([]error, len(invalid.Faults))
		for i, fault := range invalid.Faults {
			details[i] = &huma.ErrorDetail{Location: fault.Field, Message: fault.Problem}
		}
		return huma.Error422UnprocessableEntity(invalid.Error()+".", details...)
	}
	if conflict, ok := errors.AsType[*bot.ConflictError](err); ok {
		return huma.Error409Conflict("Refused: " + strings.TrimSuffix(conflict.Error(), ".") + ".")
	}
	if forbidden, ok := errors.AsType[*bot.ForbiddenError](err); ok {
		return huma.Error403Forbidden("Refused: " + forbidden.Error() + ".")
	}
	if rate, ok := errors.AsType[*bot.RateError](err); ok {
		return retryLater(huma.Error429TooManyRequests("Slow down: " + rate.Error() + "."))
	}
	if full, ok := errors.AsType[*bot.QueueFullError](err); ok {
		tooMany := huma.Error429TooManyRequests("Nothing was proposed: " + full.Error() + ".")
		return huma.ErrorWithHeaders(tooMany, http.Header{"Retry-After": {"60"}})
	}
	switch {
	case errors.Is(err, bot.ErrBacklogged):
		return retryLater(huma.Error429TooManyRequests("Slow down: " + err.Error() + "."))
	case errors.Is(err, bot.ErrSessionOver):
		challenge := http.Header{"WWW-Authenticate": {"Bearer"}}
		return huma.ErrorWithHeaders(huma.Error401Unauthorized(errSessionOver.detail), challenge)
	case errors.Is(err, bot.ErrNoSuchSession):
		return huma.Error404NotFound("This agent has no such session, or it has expired.")
	case errors.Is(err, bot.ErrNotFound):
		return huma.Error404NotFound("This agent has no such proposal.")
	case errors.Is(err, bot.ErrTooLarge):
		return huma.NewError(http.StatusRequestEntityTooLarge, "Nothing was proposed: "+err.Error()+".",
			&huma.ErrorDetail{Location: "args", Message: "are too large for chat, counting why, evidence and doubts"})
	case !errors.Is(err, context.Canceled):
		a.Log.Error("a call of the agents' API failed", "error", err)
	}
	switch {
	case errors.Is(err, bot.ErrNotNow):
		return unavailable("A check before the claim could not be made just now. Do not run it; claim again.")
	case errors.Is(err, bot.ErrPlatformAway):
		return unavailable("on_behalf_of could not be checked, because the chat platform did not answer. " +
			"Nothing was proposed; try again.")
	case errors.Is(err, store.ErrUnavailable),
		errors.Is(err, context.Canceled),
		errors.Is(err, context.DeadlineExceeded):
		return unavailable(databaseAway)
	default:
		return huma.Error500InternalServerError("Countersign had an internal error, which is in its log. " +
			"Do not act without Countersign; tell its operator.")
	}
}

func unavailable(detail string) error { return retryLater(huma.Error503ServiceUnavailable(detail)) }

func retryLater(err error) error {
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {"1"}})
}
