package policy_test

import (
	"strings"
	"testing"
)

func TestRefusedReadsTheAnswer(t *testing.T) {
	const tool = "tool: post, "
	for _, c := range []struct {
		keys, when string
		status     int
		body       string
		want       bool
	}{
		{"", "!response.body.ok", 200, `{"ok":false}`, true},
		{"", "!response.body.ok", 200, `{"ok":true}`, false},
		{"", "response.status == 409 && response.body == null", 409, "", true},
		{"", "has(response.body.errors)", 200, `{"errors":[]}`, true},
		{"", "response.?body.?code.orValue('') == 'no'", 200, `{"code":"no"}`, true},
		{"", "'body' in response && args.?plan.hasValue()", 200, "", true},
		{"", "response.body.exists(e, e == args.pin)", 200, `["open-sesame"]`, true},
		{tool, "response.isError", 0, `{"content":[]}`, false},
		{tool, "response.isError && response.content[0].text == 'no'", 0, `{"isError":true,"content":[{"text":"no"}]}`, true},
		{tool, "has(response.structuredContent)", 0, `{"content":[]}`, false},
		{tool, "!response.structuredContent.ok", 0, `{"structuredContent":{"ok":false}}`, true},
	} {
		d := planChange(t, "", `execute: {executor: shop, `+c.keys+`refused: "`+c.when+`"}`)
		if got, err := d.Refused(replyOf(c.status, c.body)); err != nil || got != c.want {
			t.Errorf("%s on %s: got %t and %v, want %t", c.when, c.body, got, err, c.want)
		}
	}
}

func TestRefusedFailsWithoutQuotingASecret(t *testing.T) {
	d := planChange(t, "", `execute: {executor: shop, refused: "response.body[args.pin]"}`)
	if _, err := d.Refused(replyOf(200, `{}`)); err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v", err)
	}
}

func TestARefusedThatCannotWorkFailsToLoad(t *testing.T) {
	refused := func(when, cause string) slip {
		return slip{"executor: shop", `executor: shop, refused: "` + when + `"`, 26, cause}
	}
	checkSlips(t, []slip{
		refused("args.amount > 5", "must read `response`"),
		refused("response.status == 503", "can never be true"),
		refused("response.status == 429 && response.body.busy && args.amount > 5", "can never be true"),
		refused("response.status == '200'", "can never be true"),
		refused("response.isError", `unknown response field "isError"`),
		refused("size(response.body)", "must be true or false"),
		refused("!result.ok", "`result` has no value here"),
		{"executor: shop", "executor: files, tool: post, refused: response.status == 200", 26, `field "status"`},
		{"{executor: shop}", "caller\n    refused: response.status == 200", 27, `unknown key "refused"`},
	})
}
