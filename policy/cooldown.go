package policy

import (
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
	// Why is the reviewer's reason.
	Why string
	// Session is the one in which it was proposed, if a host opened that.
	Session SessionID
}

// coolDown says what earlier rejections mean for the draft.
func (d *Draft) coolDown(rejections []Rejection) (ruleMatch, bool) {
	if len(rejections) == 0 {
		return ruleMatch{}, false
	}
	for _, earlier := range rejections {
		if d.repeats(earlier) {
			why := reason(CoolingDown, "The same request, %s, was %s within the last %s: %s",
				earlier.ID, earlier.verb(), d.Plan.Cooldown, earlier.Why)
			if earlier.Session != d.Intent.SessionID {
				why = d.blockedByAnotherSession()
			}
			return ruleMatch{rule: &rule{Then: Deny}, why: why}, true
		}
	}
	last := rejections[0]
	if len(rejections) >= RejectionsThatDeny {
		why := reason(CoolingDown, "It was rejected %d times in a row, so it is blocked for %s. The last reason: %s",
			len(rejections), d.Plan.Cooldown, last.Why)
		if last.Session != d.Intent.SessionID {
			why = d.blockedByAnotherSession()
		}
		return ruleMatch{rule: &rule{Then: Deny}, why: why}, true
	}
	why := reason(CoolingDown, "An earlier request, %s, was %s (%s). Changed since: %s.",
		last.ID, last.verb(), last.Why, d.changesSince(last))
	return ruleMatch{rule: &rule{Then: Review, Reviewers: []GroupName{ownerSeat}}, why: why}, true
}

// blockedByAnotherSession quotes nothing, since the agent reads the reasons of a denial. Only people read those of
// a review.
func (d *Draft) blockedByAnotherSession() Reason {
	return reason(CoolingDown, "A request like this was rejected outside this session within the last %s.",
		d.Plan.Cooldown)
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
		was := cmp.Or(string(before[name]), "nothing")
		is := cmp.Or(string(after[name]), "nothing")
		if was != is {
			changes = append(changes, fmt.Sprintf("%.40s from %s to %s", name, truncate(was, 60), truncate(is, 60)))
		}
	}
	if len(changes) > most {
		changes = append(changes[:most], fmt.Sprintf("%d more", len(changes)-most))
	}
	return cmp.Or(strings.Join(changes, "; "), "a secret argument")
}

func truncate(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); short != text {
		return short + "…"
	}
	return text
}
