package engine

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// KeepResult masks a reply for the store.
func KeepResult(
	p store.Proposal, intent policy.Intent, reply jsontext.Value, credentials policy.Scrubber,
) policy.Result {
	result := p.Wording.Secrets.Keep(intent.Args, reply, credentials)
	if p.Plan.VerifyWithin == 0 && p.Plan.UndoWithin == 0 {
		result.Masks = nil // nothing will read the result again
	}
	return result
}

// AcceptedResult returns what `verify` and `undo` may know of the call's reply.
func AcceptedResult(p store.Proposal, intent policy.Intent) policy.Result {
	return policy.Result{JSON: p.AcceptedResult(), Masks: p.ResultMasks, Secrets: p.Wording.Secrets, Args: intent.Args}
}
