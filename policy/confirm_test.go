package policy_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestNothingWaivesAConfirmation(t *testing.T) {
	const (
		confirm = "confirm: passkey"
		limit   = "limits: [{name: few, window: 1h, max: 9}]\n"
		grant   = "grants: [{name: more, label: More, actions: [act], for: 1h, max: 5}]\n"
	)
	allow := "{name: fine, then: allow}"
	for name, text := range map[string]string{
		"a tier that needs no review": withAction("observe", anything, confirm),
		"an allow rule":               withAction("change", anything, confirm) + withRules(allow) + limit,
		"a grant":                     withAction("change", anything, confirm) + grant,
		"an allow rule beside a rule": withAction("change", anything) + limit +
			withRules(allow, "{name: signed, then: review, confirm: passkey}"),
	} {
		d := draft(t, parse(t, text), request(`{"v": 1}`))
		v := d.Judge(policy.Situation{Grant: policy.Granted{ID: "open", Name: "more"}})
		if v.Outcome != policy.Review || !v.NeedsSignature() || v.GrantOffer != "" {
			t.Errorf("with %s, the verdict is %+v", name, v)
		}
	}
}

func TestAConfirmationIsPartOfTheTerms(t *testing.T) {
	review := func(keys string) string {
		return withAction("change", anything) + withRules("{name: ask, then: review"+keys+"}")
	}
	for _, texts := range [][2]string{
		{withAction("change", anything), withAction("change", anything, "confirm: passkey")},
		{review(""), review(", confirm: passkey")},
	} {
		before := draft(t, parse(t, texts[0]), request(`{"v": 1}`))
		after := draft(t, parse(t, texts[1]), request(`{"v": 1}`))
		if before.Intent.Version == after.Intent.Version {
			t.Errorf("the version ignores confirm in:\n%s", texts[1])
		}
		if !after.Judge(policy.Situation{}).AsksMoreThan(before.Judge(policy.Situation{})) {
			t.Errorf("confirm asks for no more in:\n%s", texts[1])
		}
	}

	shadowed := judge(t, parse(t, review(", confirm: passkey, shadow: true")), `{"v": 1}`)
	if shadowed.NeedsSignature() || shadowed.Shadows[0].Confirm != policy.ByPasskey {
		t.Errorf("in shadow, the verdict is %+v", shadowed)
	}
}

func TestAConfirmationThatMakesNoSenseDoesNotLoad(t *testing.T) {
	for cause, text := range map[string]string{
		`unknown confirmation "pin"`:    withAction("change", anything, "confirm: pin"),
		"only goes with `then: review`": withAction("change", anything) + withRules("{name: no, then: deny, confirm: passkey}"),
	} {
		if _, err := policy.Parse("policy.yaml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
