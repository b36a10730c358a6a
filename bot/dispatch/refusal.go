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
			response.Detail = incompleteDetail(response)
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

// incompleteDetail says what is wrong with a success. The detail of an HTTP reply already does.
func incompleteDetail(response bot.Response) string {
	if response.Status != 0 {
		return response.Detail
	}
	return "the tool's result is too large to check for a refusal"
}
