package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RejectionsThatDeny is how many rejections in a row block the agent from that action on that resource.
const RejectionsThatDeny = 3

// NeedsEvidence is the reason code of a rejection that invites the same request again, with more to support it.
const NeedsEvidence = "needs_evidence"

const defaultCooldown = time.Hour

// Rejection is an earlier proposal, by the same agent, of the same action on the same resource, that a
// person rejected or revoked.
type Rejection struct {
	ID      ID
	Revoked bool
	// Resource is as it was spelt then.
	Resource string
	Args     jsontext.Value
	// Secrets are those that its action had then.
	Secrets Secrets
	// Readings say which of its arguments were money.
	Readings Readings
	// ByRequester is set if it was rejected from the requester's seat, by the person for whom the new one is.
	ByRequester bool
	// Why is the reviewer's reason.
	Why string
	// Session is the one in which it was proposed, if a host opened that.
	Session SessionID
	// WantsEvidence is set if its code is [NeedsEvidence]. HasEvidence is set if the request that is being judged
	// then comes with a `why` or `evidence` that the rejected one lacked.
	WantsEvidence, HasEvidence bool
}

// coolDown says what earlier rejections mean for the draft.
func (d *Draft) coolDown(rejections []Rejection) (ruleMatch, bool) {
	if len(rejections) == 0 {
		return ruleMatch{}, false
	}
	last := rejections[0]
	if len(rejections) >= RejectionsThatDeny {
		why := reason(CoolingDown, blockedPrefix+"%d times in a row, so this action is blocked on this resource "+
			"until %s after the latest rejection. The last reason: %s",
			len(rejections), d.Plan.Cooldown, last.whyFor(d.Intent.SessionID))
		return ruleMatch{rule: &rule{Then: Deny}, why: why}, true
	}
	for _, earlier := range rejections {
		if d.repeats(earlier) && !earlier.HasEvidence {
			why := reason(CoolingDown,
				"The same request, %s, was %s (%s). It cannot be repeated until %s after the latest rejection.",
				earlier.ID, earlier.verb(), earlier.Why, d.Plan.Cooldown)
			if earlier.WantsEvidence {
				why = reason(CoolingDown, "The same request, %s, was rejected (%s). "+
					"It gets a new card only with a new why or new evidence.", earlier.ID, earlier.Why)
			}
			if earlier.Session != d.Intent.SessionID {
				why = reason(CoolingDown, "The agent made the same request in another conversation, and it was %s. "+
					"It cannot be repeated until %s after the latest rejection.", earlier.verb(), d.Plan.Cooldown)
			}
			return ruleMatch{rule: &rule{Then: Deny}, why: why}, true
		}
	}
	why := reason(CoolingDown, "An earlier request, %s, was %s (%s). Changed since: %s.",
		last.ID, last.verb(), last.Why, d.changesSince(last))
	if d.repeats(last) {
		why = reason(CoolingDown, "The same request, %s, was rejected (%s). "+
			"The agent has since given a new explanation or new evidence.", last.ID, last.Why)
	}
	review := &rule{Then: Review, Reviewers: []GroupName{ownerSeat}}
	byAnother := slices.ContainsFunc(rejections, func(r Rejection) bool { return !r.ByRequester })
	if reviewers := d.action.tierReviewers(); reviewers != nil && !byAnother {
		review.Reviewers = reviewers
	}
	if d.Plan.NeedsAnswer { // it has one seat, which may not be the owner's
		review.Reviewers = nil
	}
	return ruleMatch{rule: review, why: why}, true
}

// whyFor returns the reviewer's reason, as far as the session may be told it. An agent reads the reasons of a
// denial. Only people read those of a review.
func (r Rejection) whyFor(session SessionID) string {
	if r.Session != session {
		return "not shown, since it was given in another conversation"
	}
	return r.Why
}

// blockedPrefix starts the reason of a block. Stored verdicts have nothing else that tells a block from a repeat.
const blockedPrefix = "It was rejected "

// BlockedByRejections reports whether a run of rejections denies the request, whatever its arguments.
func (v Verdict) BlockedByRejections() bool {
	return slices.ContainsFunc(v.Reasons, func(r Reason) bool {
		return r.Cause == CoolingDown && strings.HasPrefix(r.Text, blockedPrefix)
	})
}

func (r Rejection) verb() string {
	if r.Revoked {
		return "revoked"
	}
	return "rejected"
}

// repeats reports whether the draft is the same request as the rejected one. If the resource was respelt,
// spelling is ignored in all arguments. Otherwise it counts, so that correcting a message makes a new request.
func (d *Draft) repeats(earlier Rejection) bool {
	respelt := earlier.Resource != "" && earlier.Resource != d.Intent.Resource
	return SameArgs(d.Intent.Args, earlier.Args) || (respelt && foldJSON(d.Intent.Args) == foldJSON(earlier.Args))
}

func (d *Draft) changesSince(earlier Rejection) string {
	const most = 5
	secrets := slices.Concat(d.Wording.Secrets, earlier.Secrets)
	var before, after map[string]jsontext.Value
	_ = json.Unmarshal(secrets.Mask(earlier.Args), &before) // what cannot be read shows as new
	_ = json.Unmarshal(secrets.Mask(d.Intent.Args), &after)
	all := map[string]jsontext.Value{}
	maps.Copy(all, before)
	maps.Copy(all, after)

	var changes []string
	for _, name := range sortedKeys(all) {
		if bytes.Equal(before[name], after[name]) {
			continue
		}
		was := describeArgument(name, before[name], earlier.Readings)
		is := describeArgument(name, after[name], d.Wording.Readings)
		changes = append(changes, fmt.Sprintf("%.40s from %s to %s", name, was, is))
	}
	if len(changes) > most {
		changes = append(changes[:most], fmt.Sprintf("%d more", len(changes)-most))
	}
	return cmp.Or(strings.Join(changes, "; "), "a secret argument")
}

func describeArgument(name string, value jsontext.Value, readings Readings) string {
	text := readings.Within(Path{name}, false).Rewrite(value, func(money, _ string) string { return money })
	return truncate(cmp.Or(text, "nothing"), 60)
}

func truncate(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); short != text {
		return short + "…"
	}
	return text
}
