package settings_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func TestExampleFilesDoWhatTheirCommentsSay(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-1")
	t.Setenv("SLACK_APP_TOKEN", "xapp-1")
	t.Setenv("HELPDESK_AGENT_TOKEN", token)
	t.Setenv("WORKER_SECRET", signingSecret)
	s, err := settings.Load("../../../../manifests/example/countersign.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rules, err := s.LoadPolicy()
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		action     policy.ActionName
		args, want string
	}{
		{"tickets.read", `{"ticket":7}`, "Read ticket 7: allow []"},
		{"email.send", `{"ticket":7,"to":"a@example.com","subject":"Hi","body":""}`, "E-mail a@example.com about ticket 7: review [helpdesk]"},
		{"payments.refund", `{"payment":"pay_1","cents":25000}`, "Refund €250.00 of pay_1: review [helpdesk]"},
		{"payments.refund", `{"payment":"pay_1","cents":25001}`, "Refund €250.01 of pay_1: review [billing helpdesk]"},
		{"accounts.delete", `{}`, "Run accounts.delete: deny []"},
	} {
		draft, err := rules.Draft(policy.Request{Agent: "helpdesk-agent", Action: test.action, Args: jsontext.Value(test.args)})
		if err != nil {
			t.Fatal(err)
		}
		verdict := draft.Judge(policy.Situation{})
		if got := fmt.Sprintf("%s: %s %s", draft.Wording.Summary, verdict.Outcome, verdict.Seats); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
