package card_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// argumentLines returns how a card shows the arguments.
func argumentLines(t *testing.T, args string, wording policy.Wording) []string {
	t.Helper()
	intent := policy.Intent{ID: policy.NewID(), Action: "act", Args: []byte(args), ExpiresAt: time.Unix(3600, 0).UTC()}
	frozen, err := intent.Freeze()
	if err != nil {
		t.Fatal(err)
	}
	p := store.Proposal{ID: intent.ID, Action: intent.Action, State: store.Denied, Intent: frozen}
	p.Digest, p.ExpiresAt, p.Wording = frozen.Digest(), intent.ExpiresAt, wording

	var lines []string
	for _, row := range (card.Builder{Policy: &policy.Policy{}}).Proposal(p, time.Unix(0, 0)).Sections[1].Rows[1:] {
		lines = append(lines, row.Label+": "+row.Text.String()+row.Block)
	}
	return lines
}

func TestEachValueHasARowThatCannotBeMistakenForAnother(t *testing.T) {
	got := argumentLines(t, `{
		"z": 5, "as_text": "5", "empty": "", "none": null, "padded": " x ", "one": ["a"], "many": [{"k": 1}, []],
		"a.b": true, "a": {"b": false}, "keys": [{"pin": 1234}], "big": 9007199254740993, "list": ["a", 2]
	}`, policy.Wording{Order: []string{"z", "as_text"}, Secrets: policy.Secrets{"keys.pin"}})
	want := []string{
		"z: 5", "as_text: 5 (text)", "a.b: false", `["a.b"]: true`, "big: 9007199254740993", "empty: empty text",
		"keys[0].pin: secret, masked here", "list: 2 items: a, 2", "many[0].k: 1", "many[1]: []", "none: null", "one: a", "padded: ⟦U+0020⟧x⟦U+0020⟧",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVisibleTextHidesNothingAndCanBeReadBack(t *testing.T) {
	escape := regexp.MustCompile(`⟦U\+([0-9A-F]+)⟧`)
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"⟦U+202E⟧", "\u202e", "\u200b", "\u3164", "\U000e0041", "\n", " "}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		shown := card.Visible(text)
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) || r == '\u3164' }) {
			t.Fatalf("%q hides something", shown)
		}
		back := escape.ReplaceAllStringFunc(shown, func(spelt string) string {
			r, _ := strconv.ParseInt(escape.FindStringSubmatch(spelt)[1], 16, 32)
			return string(rune(r))
		})
		if back != text {
			t.Fatalf("%q reads back as %q", text, back)
		}
	})
}

func FuzzATokenMeansOneRequest(f *testing.F) {
	f.Add(string(card.Request{Verb: card.Approve, Proposal: "0123456789", Digest: policy.DigestOf(nil)}.Token()))
	f.Add("reject::")
	f.Fuzz(func(t *testing.T, text string) {
		if request, ok := card.Token(text).Parse(); ok && (len(text) > 100 || !strings.EqualFold(string(request.Token()), text)) {
			t.Errorf("%q was read as %+v", text, request)
		}
	})
}

func TestASmallRequestCannotMakeAHugeCard(t *testing.T) {
	for _, name := range []string{"k", strings.Repeat("k", 10_000)} {
		args := `{"` + name + `":[` + strings.Repeat("0,", 15_000) + `1]}`
		if got, want := argumentLines(t, args, policy.Wording{}), "All arguments, as JSON: "+args; len(got) != 1 || got[0] != want {
			t.Errorf("it is shown in %d rows", len(got))
		}
	}
}

func TestJSONForATerminalHidesNothingAndMeansTheSame(t *testing.T) {
	if got, want := string(card.VisibleJSON([]byte("{\n\t\"a\": \"ö\u009b\u202e\x7f\U000e0041\"}"))), "{\n\t"+`"a": "ö\u009b\u202e\u007f\udb40\udc41"}`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithoutChatAPauseSaysWhereToEndIt(t *testing.T) {
	const text = `
people: {ann: {email: ann@example.com}}
groups: {finance: {members: [ann]}}
agents: {bot: {actions: [pay]}}
owners: [{resource: "*", group: finance}]
actions: {pay: {tier: change, schema: {type: object}, resource: account, summary: Pay, execute: caller}}
`
	rules, err := policy.Parse("policy.yaml", []byte(text), &policy.Deployment{})
	if err != nil {
		t.Fatal(err)
	}
	cards, pause := card.Builder{Policy: rules}, store.Pause{Scope: policy.Everything}
	for _, got := range []string{cards.HowToResume(pause), fmt.Sprint(cards.PauseNotice(pause))} {
		if !strings.Contains(got, "type this on the console's Commands page") {
			t.Errorf("the Commands page is not named in %q", got)
		}
	}
}
