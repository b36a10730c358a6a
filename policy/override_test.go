package policy_test

import (
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestOverridesThatCouldNotWorkFailToLoad(t *testing.T) {
	section := func(keys, cause string) slip {
		return slip{"oversight: {group: support}", "overrides: {commanders: support, " + keys + "}", 33, cause}
	}
	const sound = "reviewed_by: support, actions: [refund], "
	checkSlips(t, []slip{
		section("actions: [refund]", `"reviewed_by" is missing`),
		section("reviewed_by: support", `"actions" is missing`),
		section("reviewed_by: supprt, actions: [refund]", `did you mean "support"`),
		section("reviewed_by: support, actions: [deploy.*]", "matches no action"),
		section(sound+"expires: 61m", "at most 1h"),
		section(sound+"resources: []", "is empty"),
		section(sound+"incident: 'a)|(b'", "error parsing regexp"),
		section(sound+"when: args.amont > 1", `did you mean "amount"`),
	})
}

func TestAReviewThatNobodyCanFillWaitsOnlyIfAnOverrideCoversIt(t *testing.T) {
	for _, test := range []struct {
		keys, requester string
		want            policy.Outcome
	}{
		{"commanders: legal", "ana", policy.Review},
		{"commanders: oncall", "ana", policy.Review},
		{"commanders: legal, resources: [customer/*]", "ana", policy.Deny},
		{"commanders: legal, when: 'false'", "ana", policy.Deny},
		{"commanders: legal", "dee", policy.Deny},
		{"commanders: legal, own_proposals: true", "dee", policy.Review},
	} {
		p := parse(t, withAction("change", "")+withRules("{name: r, then: review, reviewers: [owner, owner, owner]}")+
			"overrides: {actions: [act], reviewed_by: finance, "+test.keys+"}")
		r := request(`{}`)
		r.OnBehalfOf = policy.Principal(test.requester)
		if got := draft(t, p, r).Judge(policy.Situation{Now: noon}).Outcome; got != test.want {
			t.Errorf("%s, for %s: got %s, want %s", test.keys, test.requester, got, test.want)
		}
	}
}

func TestTheWholeIncidentMustMatch(t *testing.T) {
	p := parse(t, withAction("change", "")+"overrides: {commanders: legal, actions: [act], reviewed_by: finance, incident: 'INC-[0-9]+|SEV[12]'}")
	for reference, want := range map[string]bool{"INC-7": true, "SEV1": true, "xINC-7": false, "INC-7x": false, "SEV12": false, "INC-7\n": false, "": false} {
		if got := p.Overrides.CheckIncident(reference) == nil; got != want {
			t.Errorf("%q is taken: %t", reference, got)
		}
	}
}
