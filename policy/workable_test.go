package policy_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestCheckWorkable(t *testing.T) {
	const staff = `people: {ana: {}, ben: {}}
groups: {solo: {members: [ana]}, other: {members: [ben]}, pair: {members: [ana, ben]}, chat: {slack_group: S1}}
agents: {bot: {actions: [act]}, aide: {actions: [help], acts_for: [ana]}}
defaults: {tier: change, schema: {type: object}, resource: "order/{{ id }}/x", execute: caller}
`
	const solo, pair = "{resource: order/*, group: solo}", "{resource: order/*, group: pair}"
	for name, c := range map[string]struct{ owners, actions, rest, want string }{
		"sound":                      {pair, "act: {tier: commit}", "", ""},
		"narrow owner first":         {"{resource: order/1*, group: solo}, " + pair, "act: {tier: commit}", "", ""},
		"owner partly hidden":        {"{resource: order/1*, group: solo}, {resource: [order/12*, '*/x'], group: pair}", "act: {}", "", ""},
		"owner hidden":               {"{resource: order/1*, group: solo}, {resource: order/12*, group: pair}", "act: {}", "", ":5: owners[1]: is never reached: earlier"},
		"nothing left for the owner": {pair + ", {resource: '*', group: solo}", "act: {}", "", ":5: owners[1]: is never reached: earlier"},
		"owner with another start":   {pair + ", {resource: orders/*, group: solo}", "act: {}", "", ":5: owners[1]: is never reached: it matches no"},
		"owner with another end":     {"{resource: '*/y', group: solo}, " + pair, "act: {}", "", ":5: owners[0]: is never reached: it matches no"},
		"no owner":                   {pair, "act: {}, b: {resource: b}", "", ":6: actions.b: b needs review, and no group owns b"},
		"no owner, no review":        {pair, "act: {}, b: {resource: b, tier: observe}, c: {tier: prohibited}", "", ""},
		"owner of the prohibited":    {pair + ", {resource: b/1, group: solo}", "act: {}, b: {resource: 'b/{{ id }}', tier: prohibited}", "", ""},
		"too few owners":             {solo, "act: {tier: commit}", "", ":6: actions.act: act needs 2 people from solo"},
		"a group in chat":            {"{resource: order/*, group: chat}", "act: {tier: commit}", "", ""},
		"a rule brings others":       {solo, "act: {tier: commit}", "rules: [{name: r, then: review, reviewers: [owner, other]}]", ""},
		"an override covers it":      {solo, "act: {tier: commit}", "overrides: {commanders: other, actions: [act], reviewed_by: solo}", ""},
		"one person in two seats":    {pair, "act: {}", "rules: [{name: r, then: review, reviewers: [solo, pair, other]}]", ":7: rules[0]: act needs one person from other"},
		"a rule raises the tier":     {solo, "act: {}", "rules: [{name: r, when: id == 'a', then: review, tier: commit}]", ":7: rules[0]: act needs 2 people"},
		"a rule may not apply":       {solo + ", {resource: b, group: pair}", "act: {}, b: {resource: b}", "rules: [{name: r, when: action == 'b', then: review, tier: commit}]", ""},
		"a shadow rule":              {solo, "act: {}", "rules: [{name: r, then: review, tier: commit, shadow: true}]", ""},
		"a limit raises the tier":    {solo, "act: {}", "limits: [{name: l, window: 1h, max: 1, tier: commit}]", ":7: limits[0]: act needs 2 people"},
		"never reviewed":             {solo, "act: {}, b: {resource: b}", "rules: [{name: r, then: allow}]\nlimits: [{name: l, window: 1h, max: 1, over: deny}]", ""},
		"only the requester":         {solo, "help: {}", "", ":6: actions.help: help needs one person from solo, and there are not enough people other than the one for whom aide acts"},
		"self-review":                {solo, "help: {self_review: [requester]}", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := parse(t, staff+"owners: ["+c.owners+"]\nactions: {"+c.actions+"}\n"+c.rest).CheckWorkable()
			if (err == nil) != (c.want == "") || (err != nil && !strings.HasPrefix(err.Error(), "policy.yaml"+c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestProhibitingAnActionByItsTierAloneLeavesItsOwnerSound(t *testing.T) {
	const rest = "agents: {bot: {actions: [drop]}}\ngroups: {solo: {slack_group: S1}}\nactions: {drop: {tier: prohibited}}\n"
	if err := parse(t, rest+"owners: [{resource: db/*, group: solo}]").CheckWorkable(); err != nil {
		t.Error(err)
	}
	err := parse(t, rest+"owners: [{resource: db/*, group: solo}, {resource: db/1, group: solo}]").CheckWorkable()
	if err == nil || !strings.Contains(err.Error(), "owners[1]: is never reached: earlier") {
		t.Errorf("got %v for an owner that an earlier one hides", err)
	}
}

func TestAWriteAtObserveFailsToLoad(t *testing.T) {
	for call, refused := range map[string]bool{
		"method: POST": true, "method: put": true, "method: PATCH": true, "method: DELETE": true, "json: {a: id}": true,
		"method: GET": false, "idempotent: true": false,
	} {
		_, err := policy.Parse("policy.yaml", []byte(withAction("observe", "properties: {}", "execute: {executor: shop, "+call+"}")), nil)
		if (err != nil) != refused || (refused && !strings.Contains(err.Error(), "observe only reads")) {
			t.Errorf("%s: got %v", call, err)
		}
	}
}
