package policy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const sound = `people:
  ana: {slack: U100, email: ana@example.com}
  ben: {slack: U200}
groups:
  support:
    members:
      - ana
      - ben
    channel: slack:C1
agents:
  bot:
    actions: [refund]
owners:
  - {resource: order/*, group: support}
actions:
  refund:
    tier: change
    schema:
      type: object
      properties:
        amount: {type: integer, minimum: 1}
        card: {type: object, properties: {pin: {type: string}, brand: {type: string}}}
    secret: [card.pin]
    resource: order/1
    summary: Refund {{ args.amount }}
    execute: {executor: shop}
rules:
  - name: large
    actions: [refund]
    when: args.amount > 100
    then: review
    reviewers: [owner]
oversight: {group: support}
`

// slip is an edit that spoils the sound policy, with the line and the cause that must be named.
type slip struct {
	old, with string
	line      int
	cause     string
}

func faultsOf(t *testing.T, text string, deployment *policy.Deployment) []yamlfile.Fault {
	t.Helper()
	p, err := policy.Parse("policy.yaml", []byte(text), deployment)
	refused, ok := errors.AsType[*yamlfile.Error](err)
	if !ok || p != nil {
		t.Fatalf("got error %v, want faults and no policy", err)
	}
	return refused.Faults
}

func checkSlips(t *testing.T, slips []slip) {
	t.Helper()
	deployment := &policy.Deployment{Platforms: []policy.Platform{policy.Slack}, Executors: []policy.ExecutorName{"shop", "files"}, MCP: []policy.ExecutorName{"files"}}
	for _, s := range slips {
		t.Run(s.cause, func(t *testing.T) {
			faults := faultsOf(t, replaced(t, sound, s.old, s.with), deployment)
			named := func(f yamlfile.Fault) bool {
				return strings.HasPrefix(f.String(), fmt.Sprintf("policy.yaml:%d: ", s.line)) && strings.Contains(f.String(), s.cause)
			}
			if !slices.ContainsFunc(faults, named) {
				t.Errorf("got %v, want line %d to say %q", faults, s.line, s.cause)
			}
		})
	}
}

//nolint:misspell // the misspellings are what is tested
func TestTypingMistakeNeverTurnsTheGateOff(t *testing.T) {
	checkSlips(t, []slip{
		{"then: review", "then: reveiw", 31, `unknown decision "reveiw"; did you mean "review"?`},
		{"when:", "whne:", 30, `unknown key "whne"; did you mean "when"?`},
		{"then: review", "then: review\n    then: deny", 32, "repeated key; it is already set on line 31"},
		{"args.amount > 100", "args.amuont > 100", 30, `unknown argument "amuont"; did you mean "amount"?`},
		{"args.amount > 100", "has(args.card.brnd)", 30, `unknown argument "brnd"; did you mean "brand"?`},
		{"args.amount > 100", "args.amount", 30, "must be true or false"},
		{"args.amount > 100", `args.amount > "100"`, 30, "no matching overload"},
		{"args.amount > 100", "args.amount >", 30, "Syntax error"},
		{"args.amount > 100", "! has(args.amount)", 30, "leading ! as a tag"},
		{"args.amount > 100", "resource.matches('(')", 30, "invalid matches argument"},
		{"args.amount > 100", "args.amount\u00a0> 100", 30, "no-break space"},
		{"args.amount > 100", "", 30, "when: has no value"},
		{"args.amount > 100", `" "`, 30, "when: is empty"},
		{"[refund]\n    when", "[refnud]\n    when", 29, `matches no action: unknown action "refnud"; did you mean "refund"?`},
		{"[refund]\n    when", "[]\n    when", 29, "actions: is empty"},
		{"    then: review\n", "", 28, `"then" is missing`},
		{"tier: change", "tier: chnage", 17, `did you mean "change"?`},
		{"    tier: change\n", "", 16, `"tier" is missing`},
		{"rules:", "---\nrules:", 27, "a second document"},
		{"rules:", "rules:\n  - {name: large, then: deny}", 29, `another rule is already named "large"`},
	})
}

func TestEmptyReviewersAreRefused(t *testing.T) {
	checkSlips(t, []slip{
		{"[owner]", "[]", 32, "reviewers: is empty"},
		{"[owner]", "", 32, "reviewers: has no value"},
		{"[owner]", `[""]`, 32, "reviewers[0]: is empty"},
		{"[owner]", "[supprt]", 32, `unknown group "supprt"; did you mean "support"?`},
		{"members:\n      - ana\n      - ben", "members: []", 5, "nobody is in this group"},
	})
}

func TestFaultsOfPeopleAndGroupsAreNamed(t *testing.T) {
	checkSlips(t, []slip{
		{"- ben", "- bne", 8, `unknown person "bne"`},
		{"U200", "U100", 3, `already belongs to "ana"`},
		{"U200", "U200, email: ANA@example.com", 3, `address already belongs to "ana"`},
		{"U200", "U200, email: ana", 3, "not one bare e-mail address"},
		{"U200", "ben", 3, "is not a Slack id"},
		{"  ben:", "  slack:U9:", 3, "is not a valid name"},
		{"slack:C1", `"#support"`, 9, "is not a channel"},
		{"slack:C1", "discord:1", 9, `the settings have no "discord" section`},
		{"channel: slack:C1", "slack_group: oncall", 9, `"oncall" is not a Slack id`},
		{"groups:", "groups:\n  owner: {members: [ana]}", 5, "give the group another name"},
		{"[refund]", "[refund]\n    acts_for: []", 13, "acts_for: is empty"},
		{"[refund]", "[refund]\n    acts_for: [anna]", 13, `unknown person or group "anna"`},
		{"[refund]", "[refund]\n    clearance: top", 13, `unknown data class "top"`},
		{"order/*, group: support", "order/*, group: sales", 14, `unknown group "sales"`},
		{"order/*, group: support", "order/*", 14, `"group" is missing`},
		{"{group: support}", "{group: audit}", 33, `unknown group "audit"`},
		{"oversight: {group: support}", "reason_codes: {reject: {}}", 33, "between 1 and 25 codes"},
	})
}

func TestFaultsOfAnActionAreNamed(t *testing.T) {
	checkSlips(t, []slip{
		{"minimum: 1", "minimun: 1", 21, `unknown schema keyword "minimun"; did you mean "minimum"?`},
		{"minimum: 1", "minimum: one", 21, "minimum: got string, want number"},
		{"minimum: 1", "minimum: 010", 21, "010 is unclear"},
		{"minimum: 1", "minimum: 1e-999999999", 21, "minimum: is a number that cannot be kept exactly"},
		{"minimum: 1", "default: 0.1000000000000000055511", 21, "default: is a number that cannot be kept exactly"},
		{"minimum: 1", "minimum: 1, default: 0", 21, "default: does not fit its own schema"},
		{"minimum: 1", "anyOf: [{default: 1}]", 21, "anyOf[0].default: would never be filled in"},
		{"minimum: 1", "format: e-mail", 21, `did you mean "email"?`},
		{"minimum: 1", "pattern: '('", 21, "is not valid regex"},
		{"minimum: 1", "$ref: other.json", 21, "must point into this schema"},
		{"minimum: 1", "$ref: '#/$defs/gone'", 18, `"#/$defs/gone" not found`},
		{"type: integer", "type: int", 21, "amount.type: value must be one of"},
		{"      type: object", "      type: array", 18, "must have `type: object`"},
		{"[card.pin]", "[card.pni]", 23, "nothing would be masked"},
		{"order/1", "order/{{ resource }}", 24, "cannot refer to itself"},
		{"order/1", "order/{{ now }}", 24, "undeclared reference to 'now'"},
		{"{{ args.amount }}", "{{ args.amount", 25, "never closed"},
		{"{{ args.amount }}", "#{{ args.amount }}", 25, "start of a comment"},
		{"Refund {{ args.amount }}", "{{ args.amount }}", 25, "needs quotes"},
		{"summary: Refund {{ args.amount }}", "button: " + strings.Repeat("x", 76), 25, "longer than the 75 characters"},
		{"summary: Refund {{ args.amount }}", "expires: 8", 25, "not a length of time"},
		{"executor: shop", "executor: shpo", 26, `unknown executor "shpo"`},
		{"then: review", "then: deny", 28, "only go with `then: review`"},
		{"reviewers: [owner]", "tier: prohibited", 32, "use `then: deny`"},
	})
}

func TestSecretInATemplateFailsToLoad(t *testing.T) {
	const cause = `would show the secret argument "card.pin"`
	checkSlips(t, []slip{
		{"{{ args.amount }}", "{{ args.card.pin }}", 25, cause},
		{"{{ args.amount }}", "{{ args.card }}", 25, cause},
		{"{{ args.amount }}", "{{ args }}", 25, cause},
		{"{{ args.amount }}", "{{ args.?card.?pin }}", 25, cause},
		{"{{ args.amount }}", "{{ dyn(args)['card']['pin'] }}", 25, cause},
		{"{{ args.amount }}", "{{ [args].map(a, a.card.pin) }}", 25, cause},
		{"order/1", "order/{{ args.card.pin.size() }}", 24, cause},
		{"summary: Refund {{ args.amount }}", "button: Use {{ args.card.pin }}", 25, cause},
		{"reviewers: [owner]", "message: It is {{ args.card.pin }}", 32, cause},
	})
}

func TestUndeclaredFactsAndOddSharesAreRefused(t *testing.T) {
	checkSlips(t, []slip{
		{"args.amount > 100", "facts.order.paid", 30, "undeclared reference to 'facts'"},
		{"{group: support}", "{group: support, sample: 5%}", 33, "a share from 0 to 1"},
		{"{group: support}", "{group: support, sample: 5}", 33, "a share from 0 to 1"},
		{"{group: support}", "{group: support, sample: nan}", 33, "a share from 0 to 1"},
	})
}

func TestLongIDsKeepEveryDigit(t *testing.T) {
	p := parse(t, replaced(t, withAction("change", ""), `channel: "slack:C2"`, "channel: discord:1187654321098765501"))
	for id, want := range map[string]policy.Principal{"1187654321098765433": "cy", "1187654321098765400": "discord:1187654321098765400"} {
		if got := p.Identify(policy.Account{Platform: policy.Discord, ID: id}); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
	if got := p.Channels("oncall")[0].ID(); got != "1187654321098765501" {
		t.Errorf("the channel is %s", got)
	}
}

func TestReasonCodesReplaceOnlyTheirOwnKind(t *testing.T) {
	reasons := parse(t, sound+"reason_codes: {approve: {z: Last, a: First}}").Reasons
	if want := (policy.ReasonCodes{{Code: "z", Label: "Last"}, {Code: "a", Label: "First"}}); !slices.Equal(reasons.Approve, want) {
		t.Errorf("got %v, want %v", reasons.Approve, want)
	}
	if _, found := reasons.Reject.Find("wrong_target"); !found {
		t.Error("the built-in codes for rejecting are gone")
	}
	if _, found := parse(t, sound).Reasons.Approve.Find("checked"); !found {
		t.Error("one policy's codes changed the built-in ones")
	}
}

// chain returns $defs in which each of n definitions is made from the next, whose reference stands for %[1]s.
func chain(format string, n int) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, "d%d: "+fmt.Sprintf(format, fmt.Sprintf("{$ref: '#/$defs/d%d'}", i+1))+", ", i)
	}
	return fmt.Sprintf("$ref: '#/$defs/d0', $defs: {%s d%d: {}}", &defs, n)
}

func TestHostileFilesAreRefused(t *testing.T) {
	bomb := "x-0: &a0 " + strings.Repeat("x", 10_000)
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf(", x-%d: &a%d %s", i, i, listOf(fmt.Sprintf("*a%d ", i-1), 9))
	}
	for name, test := range map[string]struct{ text, cause string }{
		"empty":            {"# nothing\n", "the file is empty"},
		"a list":           {"[1]", "must be keys and values"},
		"binary":           {"\x7fELF\x00\xff", "not UTF-8"},
		"alias bomb":       {withAction("change", bomb), "aliases expand too far"},
		"alias cycle":      {withAction("change", "properties: &p {a: {properties: *p}}"), "nests too deeply"},
		"merge cycle":      {"people: &p {<<: [*p, *p]}", "nests too deeply"},
		"deep lists":       {withAction("change", "examples: "+strings.Repeat("[", 500)+strings.Repeat("]", 500)), "nests too deeply"},
		"endless default":  {withAction("change", "default: {}, properties: {a: {$ref: '#'}, b: {$ref: '#'}}"), "without end"},
		"doubling default": {withAction("change", chain("{default: {}, properties: {a: %[1]s, b: %[1]s}}", 14)), "without end"},
		"many closers":     {withAction("change", "", "summary: a {{ ("+strings.Repeat("}} ", 20_000)), "Syntax error"},
		"deep expression":  {withAction("change", "", "summary: a {{ "+strings.Repeat("(", 5000)+" }}"), "recursion limit"},
	} {
		t.Run(name, func(t *testing.T) {
			faults := faultsOf(t, test.text, nil)
			if !strings.Contains(faults[0].Message, test.cause) || len(faults[0].Message) > 500 {
				t.Errorf("got %.600v, want a short fault that says %q", faults[0], test.cause)
			}
		})
	}
}

func TestOddButSoundFilesLoad(t *testing.T) {
	var wide strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&wide, "p%d: {type: string, default: x}, ", i)
	}
	for name, text := range map[string]string{
		"wide schema on one line": withAction("change", "properties: {"+wide.String()+"}"),
		"diamonds of allOf":       withAction("change", chain("{allOf: [%[1]s, %[1]s]}", 60)),
		"list of itself":          withAction("change", "properties: {a: {type: array, items: {$ref: '#/properties/a'}}}"),
		"older draft":             withAction("change", "$schema: 'http://json-schema.org/draft-07/schema#'"),
		"bare prohibition":        office + "actions: {act: {tier: prohibited}}",
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := parse(t, text).Size(), (policy.Size{People: 4, Groups: 4, Agents: 1, Actions: 1}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sound)
	f.Add(withAction("commit", "properties: {a: {default: [1], items: {$ref: '#'}}}") + withRules("{name: r, when: 'args.a.all(x, x > 0)', then: deny}"))
	f.Add("people: &p {<<: *p}")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := policy.Parse("policy.yaml", []byte(text), nil)
		if err == nil {
			if d, err := p.Draft(t.Context(), request(`{}`)); complaint(t, err) == "" && len(d.Judge(policy.Situation{}).Reasons) == 0 {
				t.Error("a verdict has no reason")
			}
			return
		}
		for _, fault := range faultsOf(t, text, nil) {
			if fault.File != "policy.yaml" || fault.Line < 1 || fault.Message == "" {
				t.Errorf("a fault lacks its file, line or cause: %+v", fault)
			}
		}
	})
}
