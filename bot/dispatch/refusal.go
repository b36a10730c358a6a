package dispatch

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// checkRefusal returns the response with the outcome that the action's `refused` gives it.
func checkRefusal(draft *policy.Draft, response bot.Response) bot.Response {
	if !draft.ChecksRefusal() {
		return response
	}
	if !response.Complete {
		if response.Outcome == store.Accepted { // the part that is missing may have said no
			response.Outcome = store.Unknown
			response.Detail += "; it may be a refusal"
		}
		return response
	}

	refused, err := draft.Refused(policy.Reply{Status: response.Status, Body: response.Body})
	switch {
	case err != nil:
		response.Outcome = store.Unknown
		response.Detail += "; `refused` could not read it"
	case refused && response.Outcome != store.Declined:
		response.Outcome = store.Declined
		response.Detail += "; the reply is a refusal"
	}
	return response
}
