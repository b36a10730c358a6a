package card_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

func FuzzEveryButtonReadsBackAndNoOtherPayloadPassesForIt(f *testing.F) {
	f.Add(uint8(0), uint16(0), []byte("intent"), uint8(0), "")
	f.Add(uint8(2), uint16(12), []byte{}, uint8(200), ":1")
	f.Add(uint8(7), uint16(1), []byte{}, uint8(80), "0")
	f.Add(uint8(6), uint16(1), []byte{}, uint8(0), "ſ")
	verbs := []card.Verb{card.Approve, card.Reject, card.Override, card.Edit, card.Escalate, card.Revoke, card.Settle, card.Undo}
	f.Fuzz(func(t *testing.T, verb uint8, which uint16, intent []byte, at uint8, damage string) {
		want := card.Request{Verb: verbs[int(verb)%len(verbs)], Proposal: "7k2m0a1b9z", Digest: policy.DigestOf(intent), Which: int(which)}
		token := string(want.Token())
		if got, ok := card.Token(token).Parse(); !ok || got != want || len(token) > 100 {
			t.Fatalf("%q reads back as %+v", token, got)
		}

		cut := min(int(at), len(token))
		damaged := token[:cut] + damage + token[min(cut+1, len(token)):]
		switch got, ok := card.Token(damaged).Parse(); {
		case !ok && got != card.Request{}:
			t.Errorf("%q is refused, and still names %+v", damaged, got)
		case got == want && !strings.EqualFold(damaged, token):
			t.Errorf("%q passes for %q", damaged, token)
		}
	})
}

func FuzzVisibleTextHidesNothingAndTellsTextsApart(f *testing.F) {
	f.Add("a\u202eb", "a⟦U+202E⟧b")
	f.Add(" a\n", "a")
	f.Add("☀\ufe0f", "☀\ufe0f\ufe0f")
	f.Fuzz(func(t *testing.T, one, other string) {
		shown := card.Visible(one)
		unseen := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unseen) || strings.TrimSpace(shown) != shown {
			t.Errorf("%q is shown as %q", one, shown)
		}
		if one != other && utf8.ValidString(one) && utf8.ValidString(other) && shown == card.Visible(other) {
			t.Errorf("%q and %q are both shown as %q", one, other, shown)
		}
	})
}
