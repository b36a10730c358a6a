package policy_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/policy"
)

func freeze(t *testing.T, intent policy.Intent) policy.Frozen {
	t.Helper()
	frozen, err := intent.Freeze()
	if err != nil {
		t.Fatal(err)
	}
	return frozen
}

func TestRFC8785Vectors(t *testing.T) {
	data := os.Getenv("COUNTERSIGN_TEST_DATA")
	if data == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set; it names a folder with the RFC 8785 vectors under jcs/")
	}
	for _, name := range []string{"arrays", "french", "structures", "unicode", "values", "weird"} {
		input, inputErr := os.ReadFile(filepath.Join(data, "jcs", "input", name+".json"))
		want, wantErr := os.ReadFile(filepath.Join(data, "jcs", "output", name+".json"))
		got, err := policy.Canonicalize(input)
		if err := errors.Join(inputErr, wantErr, err); err != nil || string(got) != string(want) {
			t.Errorf("%s: got %s and error %v, want %s", name, got, err, want)
		}
	}
}

func TestNumbersAreKeptExactlyOrRefused(t *testing.T) {
	p := parse(t, withAction("observe", "additionalProperties: true"))
	for written, want := range map[string]string{
		"9007199254740993": "9007199254740993", "123456789012345678901234567890": "123456789012345678901234567890",
		"1.0": "1", "1e2": "100", "-0": "0", "0.10": "0.1", "1E21": "1e+21", "0e999999999": "0", "5e-324": "5e-324",
	} {
		if got := draft(t, p, request(`{"n":`+written+`}`)).Intent.Args; string(got) != `{"n":`+want+`}` {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
	for _, written := range []string{"9007199254740993.0", "9007199254740993e0", "0.1000000000000000055511", "1e400", "1e-400", "1e-999999999", strings.Repeat("9", 401)} {
		if got := refusalOf(t, p, `{"n":[0,`+written+`]}`); !strings.HasPrefix(got, "args.n[1] is a number that cannot be kept exactly") {
			t.Errorf("%s: got %q", written, got)
		}
	}
}

func TestAnyIntegerOrDoubleSurvivesDrafting(t *testing.T) {
	p := parse(t, withAction("observe", "properties: {i: {type: integer}, f: {type: number}}", "summary: n{{ args.i }}"))
	rapid.Check(t, func(t *rapid.T) {
		whole, double := rapid.Int64().Draw(t, "whole"), rapid.Float64Range(-1e300, 1e300).Draw(t, "double")
		d := draft(t, p, request(fmt.Sprintf(`{"i":%d,"f":%g}`, whole, double)))
		var gotWhole int64
		var gotDouble float64
		_, err := fmt.Sscanf(string(d.Intent.Args), `{"f":%g,"i":%d}`, &gotDouble, &gotWhole)
		if err != nil || gotWhole != whole || gotDouble != double || d.Wording.Summary != fmt.Sprint("n", whole) {
			t.Fatalf("got %s, shown as %s", d.Intent.Args, d.Wording.Summary)
		}
	})
}

func TestCheckJSON(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, want := range map[string]string{
		nested(64):                 "<nil>",
		nested(65):                 "it nests deeper than 64 levels",
		``:                         "it is empty or cut short",
		`{"a":{"b":1,"\u0062":2}}`: "the key /a/b is repeated",
		`{"a":canary}`:             "it is not valid JSON in UTF-8 at byte 5",
		"[\"\xff\"]":               "it is not valid JSON in UTF-8 at byte 2",
		`1 2`:                      "there is extra text after the JSON value",
	} {
		if got := fmt.Sprint(policy.CheckJSON([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFrozenIntentIsCanonicalAndBoundToItsDigest(t *testing.T) {
	frozen := freeze(t, policy.Intent{
		ID: "0123456789", Salt: "pepper", Action: "act", Resource: "order/1", Args: jsontext.Value(`{"n":9007199254740993, "a":"<\u00e9>"}`),
		Agent: "bot", OnBehalfOf: "ana", Call: policy.Call{Destination: "https://example.com", Credential: "shop"}, Version: "v", ExpiresAt: noon,
	})
	const want = `{"action":"act","agent":"bot","args":{"a":"<é>","n":9007199254740993},` +
		`"call":{"credential":"shop","destination":"https://example.com"},"expires_at":"2027-03-27T12:00:00Z","facts":{},` +
		`"id":"0123456789","on_behalf_of":"ana","policy_version":"v","resource":"order/1","salt":"pepper"}`
	digest := frozen.Digest()
	if string(frozen) != want || string(digest) != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(want))) {
		t.Fatalf("got %s with digest %s, want %s", frozen, digest, want)
	}
	if thawed, err := frozen.Thaw(digest); err != nil || string(freeze(t, thawed)) != want {
		t.Errorf("thawing gives %+v and error %v", thawed, err)
	}
	if _, err := policy.Frozen(replaced(t, want, "993", "992")).Thaw(digest); !errors.Is(err, policy.ErrAltered) {
		t.Errorf("an altered intent gives error %v", err)
	}
	if parsed, ok := policy.ParseDigest(digest.Hex()); !ok || parsed != digest || digest.Short() != digest.Hex()[:12] {
		t.Errorf("%s reads back as %s, and shortens to %s", digest, parsed, digest.Short())
	}
	if _, ok := policy.ParseDigest(digest.Short()); ok {
		t.Error("twelve digits pass for a digest")
	}
}

func TestIDsAreReadInEitherCase(t *testing.T) {
	id := policy.NewID()
	for text, want := range map[string]policy.ID{strings.ToUpper(string(id)): id, "01234l6789": "", "012345678": ""} {
		if got, ok := policy.ParseID(text); got != want || ok != (want != "") {
			t.Errorf("%s is read as %q, want %q", text, got, want)
		}
	}
}

func TestPolicyVersionChangesOnlyWithWhatGoverns(t *testing.T) {
	text := withAction("change", "properties: {n: {type: integer}}", "button: 010") + "  other: {tier: prohibited}\n" + withRules(
		"{name: large, actions: [act], when: args.n > 1, then: review, reviewers: [owner, finance]}",
		"{name: elsewhere, actions: [other], then: deny}")
	intent := draft(t, parse(t, text), request(`{"n":1}`)).Intent
	for _, edit := range []struct {
		old, with string
		governs   bool
	}{
		{"tier: change", "tier: commit", true},
		{"type: integer", "type: number", true},
		{"order/1", "order/2", true},
		{"button: 010", "button: 011", true},
		{"executor: shop", "executor: bank", true},
		{"group: support}", "group: finance}", true},
		{"args.n > 1", "args.n > 2", true},
		{"[owner, finance]", "[owner]", true},
		{"[owner, finance]", "[owner, finance], tier: commit", true},
		{"[owner, finance]", "[owner, finance], message: Large", true},
		{"actions: [other]", "actions: ['*']", true},
		{"tier: change", "tier: change\n    summary: Other", true},
		{"tier: change", "tier: change\n    expires: 1h", true},
		{"tier: change", "tier: change\n    data: public", true},
		{"tier: change", "tier: change\n    secret: [n]", true},
		{"tier: change", "tier: change\n    self_review: [requester]", true},
		{"tier: change", "tier: change\n    reversibility: reversible", true},

		{"tier: change", "tier: 'change' # a comment", false},
		{"tier: change", "tier: change\n    expires: 480m", false},
		{"button: 010", "button: '010'", false},
		{"[owner, finance]", "[finance, owner]", false},
		{"[ana, ben]", "[ana]", false},
		{"slack:C1", "slack:C9", false},
		{"{tier: prohibited}", "{tier: prohibited, data: public}", false},
		{"name: elsewhere", "name: renamed", false},
		{"actions: [act]", "actions: [a*]", false},
		{"owners:", "owners:\n  - {resource: service/*, group: legal}", false},
	} {
		p := parse(t, replaced(t, text, edit.old, edit.with))
		changed := draft(t, p, request(`{"n":1}`)).Intent.Version != intent.Version
		if changed != edit.governs || p.Governs(intent) == edit.governs {
			t.Errorf("%q: the version changed: %t, want %t", edit.with, changed, edit.governs)
		}
	}
	if parse(t, replaced(t, text, `["*"]`, "[other]")).Governs(intent) {
		t.Error("the intent stands though its agent lost the action")
	}
}

func TestRedraftDeniesWhatNoLongerFits(t *testing.T) {
	text := withAction("observe", "properties: {n: {type: integer}}")
	r := request(`{"n":5}`)
	r.OnBehalfOf = "dee"
	intent := draft(t, parse(t, text), r).Intent
	for _, test := range []struct{ text, want string }{
		{text, "needs no review"},
		{replaced(t, text, "type: integer", "maximum: 1"), "does not fit the current policy: args.n must be at most 1"},
		{replaced(t, text, `["*"]`, `["*"], acts_for: [support]`), "does not fit the current policy: on_behalf_of must be"},
		{strings.ReplaceAll(text, "dee", "eve"), "does not fit the current policy: on_behalf_of names nobody"},
	} {
		d := redraft(t, parse(t, test.text), "aaaaaaaaaa", intent)
		if got := d.Judge(policy.Situation{}).Explain(); !strings.Contains(got, test.want) || d.Intent.ID != "aaaaaaaaaa" {
			t.Errorf("%s: got %q, want %q", d.Intent.ID, got, test.want)
		}
	}
}
