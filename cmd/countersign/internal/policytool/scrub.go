package policytool

import (
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// scrubberOf returns a function that removes a proposal's secrets from text: those that it was stored with, and those
// that the policy names now.
func scrubberOf(p store.Proposal, rules *policy.Policy) func(string) string {
	secrets := slices.Concat(p.Wording.Secrets, rules.Secrets(p.Action))
	intent, err := p.Thaw()
	if err != nil && len(secrets) > 0 {
		return func(string) string { return policy.Mask } // there is no telling what to remove
	}
	return secrets.Scrubber(intent.Args).Text
}
