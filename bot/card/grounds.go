package card

import (
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// groundWords say why someone was refused, to a reader who is not that person.
var groundWords = map[policy.Ground]string{
	policy.NotVouchedFor:   "their platform does not vouch for the account",
	policy.NoSuchAccount:   "their platform does not know the account",
	policy.NoAuthority:     "they are not in a group that may do this",
	policy.IsMaker:         "they asked for it or took part in it",
	policy.AlreadyApproved: "they had already approved it",
	policy.NoSeatLeft:      "their group's seat was already filled",
	policy.NotYet:          "it was not their turn yet",
	policy.NotCommander:    "they are not a commander",
	policy.OutOfScope:      "overrides do not cover it",
	policy.BadIncident:     "the incident's reference was not valid",
	policy.BadReason:       "the reason code was not valid",
	"foreign_click":        "the button did not belong to this proposal",
	"too_late":             "it was too late",
	"lookup_failed":        "a check could not be made in time",
	"no_such_proposal":     "they may not see it",
	"incomplete":           "something that it needs was missing",
	"not_applicable":       "that could not be done to it at the time",
	"review_overdue":       "the review of their last override was overdue",
	"paused":               "it was paused",
	"unsafe_undo":          "it could not be undone safely",
	"args_mismatch":        "the arguments were not those that were approved",
	"duplicate_claim":      "it had already been claimed",
	"no_passkey":           "it needs a passkey, and they have none",
	"foreign_passkey":      "the passkey was not theirs",
	"unknown_passkey":      "the passkey is not known",
	"removed_passkey":      "the passkey had been removed",
	"suspended_passkey":    "the passkey was suspended",
	"cloned_passkey":       "the passkey may have been copied",
	"bad_assertion":        "the passkey's signature was not valid for this",
	"stale_challenge":      "the request to sign had expired or been used",
	"duplicate_click":      "it had already been approved",
}

// codesText writes the codes of an audit entry: a refusal's ground in words, and any others as they are.
func codesText(entry store.Entry) Text {
	if words, known := groundWords[policy.Ground(entry.Codes[0])]; known && entry.Event == store.EventRefused {
		return prose(plain(words))
	}
	return literals(entry.Codes)
}
