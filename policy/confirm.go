package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Confirmation is the proof that an approval must come with. The zero value asks for none.
type Confirmation string

// ByPasskey has each approval signed with the approver's passkey.
const ByPasskey Confirmation = "passkey"

// DecodeYAML implements [yamlfile.Decoder].
func (c *Confirmation) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, c, "confirmation", ByPasskey)
}

// NeedsSignature reports whether an approval counts only if it is signed with a passkey.
func (v Verdict) NeedsSignature() bool { return v.Confirm == ByPasskey }

// OverrideNeedsSignature reports whether an override of that review counts only if it is signed with a passkey.
func (p *Policy) OverrideNeedsSignature(review Verdict) bool {
	return review.NeedsSignature() || p.Overrides.Confirm == ByPasskey
}

// confirmedBy returns the verdict with that confirmation, and with the reason that says so.
func (v Verdict) confirmedBy(confirm Confirmation) Verdict {
	if confirm != "" && v.Confirm == "" {
		v.Confirm = confirm
		v.Reasons = append(slices.Clip(v.Reasons), reason(MustBeSigned, "Each approval must be signed with a passkey."))
	}
	return v
}

// SigningGroups returns the groups whose members may be asked to sign an approval or an override.
func (p *Policy) SigningGroups() []GroupName {
	var groups []GroupName
	for name, a := range p.actions {
		if a.Tier == Prohibited {
			continue
		}
		seats, signed := a.possibleSeats()
		if _, covered := p.Overrides.covered[name]; covered && (signed || p.Overrides.Confirm != "") {
			groups = append(groups, p.Overrides.Commanders)
		}
		if !signed {
			continue
		}
		groups = append(groups, seats...)
		if slices.Contains(seats, ownerSeat) {
			for _, i := range p.possibleOwners(a) {
				groups = append(groups, p.owners[i].Group)
			}
		}
	}
	groups = slices.DeleteFunc(groups, func(name GroupName) bool { return !slices.Contains(p.GroupNames(), name) })
	return slices.Compact(sorted(groups))
}

// possibleSeats returns the seats that the action's review can have, and whether it can need signatures.
func (a *action) possibleSeats() (seats []GroupName, signed bool) {
	signed = a.Confirm != ""
	if signed {
		seats = append(seats, ownerSeat)
	}
	for _, r := range a.rules {
		if !r.Shadow {
			seats = append(seats, r.Reviewers...)
			signed = signed || r.Confirm != ""
		}
	}
	return seats, signed
}
