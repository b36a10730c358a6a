package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func marking(rest string) string {
	return withAction("prepare", "properties: {}", "marks: [untrusted, private]") + rest
}

func TestATestForAMarkThatNothingLeavesFailsToLoad(t *testing.T) {
	const unknown = `no action leaves`
	for text, want := range map[string]string{
		marking(withRules(`{name: r, then: deny, when: "'privat' in history.marks"}`)):                              unknown,
		marking(withRules(`{name: r, then: deny, when: "history.marks.exists(m, m == 'privat')"}`)):                 unknown,
		marking(withRules(`{name: r, then: deny, when: "history.marks.exists(m, m in ['private', 'privat'])"}`)):    unknown,
		marking(withRules(`{name: r, then: deny, when: "['private', 'privat'].all(m, m in history.marks)"}`)):       unknown,
		marking(withRules(`{name: r, then: deny, when: "history.marks == ['privat']"}`)):                            unknown,
		marking(`limits: [{name: l, window: 1h, max: 1, when: "'privat' in history.marks"}]`):                       unknown,
		withAction("prepare", "properties: {}") + withRules(`{name: r, then: deny, when: size(history.marks) > 0}`): "no action has `marks`",
		withAction("prepare", "properties: {}", "marks: [top secret]"):                                              "not a valid name",
		replaced(t, marking(""), `["*"]}`, `["*"], sessions: optional}`):                                            "required",
	} {
		_, err := policy.Parse("policy.yaml", []byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "policy.yaml:") {
			t.Errorf("got %v, want %q, for\n%s", err, want, strings.TrimPrefix(text, office))
		}
	}
}

func TestAVerdictNamesOnlyTheMarksThatWereRead(t *testing.T) {
	past := policy.History{Marks: policy.MarkSources{}.With(policy.MarkSource{Mark: "untrusted"}, policy.MarkSource{Mark: "private"})}
	for rule, want := range map[string]int{
		`{name: r, then: review, when: "'private' in history.marks"}`:               1,
		`{name: r, then: review, when: size(history.marks) > 1}`:                    2,
		`{name: r, then: review, when: "'private' in history.marks", shadow: true}`: 0,
	} {
		verdict := draft(t, parse(t, marking(withRules(rule))), request("{}")).Judge(policy.Situation{Now: noon, History: past})
		if len(verdict.Marks) != want {
			t.Errorf("under %s the verdict names %v", rule, verdict.Marks)
		}
	}
}

func TestMarksAndBindingsChangeOnlyWhatUsesThem(t *testing.T) {
	intentOf := func(text string) policy.Intent { return draft(t, parse(t, text), request("{}")).Intent }
	plain, marked := intentOf(withAction("prepare", "properties: {}")), intentOf(marking(""))
	reordered := intentOf(replaced(t, marking(""), "untrusted, private", "private, untrusted"))
	if plain.Version == marked.Version || marked.Version != reordered.Version {
		t.Errorf("the versions are %s, %s and %s", plain.Version, marked.Version, reordered.Version)
	}
	if frozen, _ := plain.Freeze(); strings.Contains(string(frozen), "subject") || strings.Contains(string(frozen), "session") {
		t.Errorf("without a session, the intent is %s", frozen)
	}
}

func TestALimitPerSubjectBoundsAnAllowRule(t *testing.T) {
	p := parse(t, withAction("change", "properties: {}")+withRules(`{name: r, then: allow}`)+`limits:
  - {name: customer, per: [subject.customer], window: 1h, max: 1}
  - {name: session, per: [session], window: 1h, max: 1}`)
	claimed := request("{}")
	claimed.Binding.Subject = policy.Subject{"customer": "c1"}
	bound := claimed
	bound.Binding.SessionID = policy.SessionID(claimed.Session)
	first := draft(t, p, claimed).Judge(policy.Situation{Now: noon})
	second := draft(t, p, bound).Judge(policy.Situation{Now: noon})
	if second.Outcome != policy.Allow || first.Charges[0].Budget != second.Charges[0].Budget {
		t.Errorf("the verdicts are %+v and %+v", first, second)
	}
	if first.Charges[1].Budget == second.Charges[1].Budget {
		t.Error("claiming a session's id reaches its budget")
	}
	if without := judge(t, p, "{}"); without.Outcome != policy.Deny {
		t.Errorf("without a subject, the verdict is %+v", without)
	}
}

func TestASubjectsKeyMayBeInBrackets(t *testing.T) {
	limitedPer := func(per string) []byte {
		limit := `limits: [{name: l, per: ["` + per + `"], window: 1h, max: 1}]`
		return []byte(withAction("change", "properties: {}") + withRules(`{name: r, then: allow}`) + limit)
	}
	for per, bounds := range map[string]bool{"subject['owner']": true, "subject[session]": false} {
		if _, err := policy.Parse("policy.yaml", limitedPer(per), nil); (err == nil) != bounds {
			t.Errorf("per %s got %v", per, err)
		}
	}
}

func TestReadingASubjectThatNoAgentHasIsReported(t *testing.T) {
	const complaint = "no agent has `sessions: required`"
	for _, text := range []string{
		marking(withRules(`{name: r, then: deny, when: "subject.owner == ''"}`)),
		withAction("prepare", "properties: {}", "button: For {{ subject.owner }}"),
	} {
		if err := parse(t, text).CheckWorkable(); !strings.Contains(fmt.Sprint(err), complaint) {
			t.Errorf("without sessions, got %v", err)
		}
		hosted := replaced(t, text, `["*"]}`, `["*"], sessions: required}`)
		if err := parse(t, hosted).CheckWorkable(); strings.Contains(fmt.Sprint(err), complaint) {
			t.Errorf("with sessions, got %v", err)
		}
	}
}
