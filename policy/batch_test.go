package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const noticeArguments = `properties: {to: {type: string}, text: {type: string},
      lines: {type: array, items: {type: object, properties: {sku: {type: string}, note: {type: string}}}}}`

func TestWhichProposalsAreAlike(t *testing.T) {
	p := parse(t, withAction("change", noticeArguments, "batch: {vary: [to, lines.sku]}"))
	likeness := func(args string) policy.Likeness {
		d := draft(t, p, request(args))
		return p.Likeness(d.Intent, d.Wording).Under(d.Judge(policy.Situation{}))
	}
	first := likeness(`{"to": "a", "text": "hi", "lines": [{"sku": "1", "note": "x"}]}`)
	for args, want := range map[string]bool{
		`{"to": "b", "text": "hi", "lines": [{"sku": "2", "note": "x"}]}`:                true,
		`{"text": "hi", "lines": [{"note": "x"}]}`:                                       true,
		`{"to": "a", "text": "ho", "lines": [{"sku": "1", "note": "x"}]}`:                false,
		`{"to": "a", "text": "hi", "lines": [{"sku": "1", "note": "y"}]}`:                false,
		`{"to": "a", "text": "hi", "lines": [{"sku": "1", "note": "x"}, {"note": "x"}]}`: false,
	} {
		if alike := likeness(args) == first; alike != want || first.Max != 50 {
			t.Errorf("%s: alike is %t, want %t", args, alike, want)
		}
	}
}

func TestFaultsOfABatchAreNamed(t *testing.T) {
	for _, c := range []struct{ tier, batch, want string }{
		{"change", "{max: 5}", "vary"},
		{"change", "{vary: [too]}", `"too" is not in the schema`},
		{"change", "{vary: [to], max: 201}", "must be from 2 to 200"},
		{"commit", "{vary: [to]}", "has no effect"},
	} {
		_, err := policy.Parse("policy.yaml", []byte(withAction(c.tier, noticeArguments, "batch: "+c.batch)), nil)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got error %v, want %q", c.batch, err, c.want)
		}
	}
}
