package starter_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/manifests"
	"github.com/countersign-bot/countersign/policy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, options starter.Options) (folder, steps string) {
	t.Helper()
	options.Folder = t.TempDir()
	var out strings.Builder
	must(t, starter.Create(options, &out))
	return options.Folder, out.String()
}

// find returns what the pattern's one group matches.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("there is no %s in:\n%s", pattern, text)
	}
	return match[1]
}

func TestThePolicyDoesWhatItsCommentsSay(t *testing.T) {
	for bigRefund, users := range map[string][]string{"deny []": {"UANN"}, "review [helpdesk helpdesk]": {"UANN", "UBOB"}} {
		folder, _ := create(t, starter.Options{Platform: policy.Slack, Users: users})
		rules, err := settings.ReadPolicy(filepath.Join(folder, "policy.yaml"), nil)
		must(t, err)
		for _, test := range []struct {
			action     policy.ActionName
			args, want string
		}{
			{"tickets.read", `{"ticket":7}`, "Read ticket 7: allow []"},
			{"email.send", `{"ticket":7,"to":"a@example.com","subject":"Hi","body":""}`, "E-mail a@example.com about ticket 7: review [helpdesk]"},
			{"payments.refund", `{"payment":"pay_1","cents":25000}`, "Refund €250.00 of pay_1: review [helpdesk]"},
			{"payments.refund", `{"payment":"pay_1","cents":25001}`, "Refund €250.01 of pay_1: " + bigRefund},
			{"accounts.delete", `{}`, "Run accounts.delete: deny []"},
		} {
			requester, err := rules.Requester("helpdesk-agent", "")
			must(t, err)
			draft, err := rules.Draft(t.Context(), policy.Request{Agent: "helpdesk-agent", OnBehalfOf: requester, Action: test.action, Args: jsontext.Value(test.args)})
			must(t, err)
			verdict := draft.Judge(policy.Situation{})
			if got := fmt.Sprintf("%s: %s %s", draft.Wording.Summary, verdict.Outcome, verdict.Seats); got != test.want {
				t.Errorf("for %s: got %q, want %q", users, got, test.want)
			}
		}
	}
}

func TestSecretsArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no such modes")
	}
	folder, _ := create(t, starter.Options{Platform: policy.Slack})
	must(t, filepath.Walk(filepath.Join(folder, "private"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestTheSlackLinkHoldsTheWholeManifest(t *testing.T) {
	_, steps := create(t, starter.Options{Platform: policy.Slack})
	link, err := url.Parse(find(t, `(https://api\.slack\.com/\S+)`, steps))
	must(t, err)
	var got, want any
	must(t, yaml.Unmarshal([]byte(link.Query().Get("manifest_yaml")), &got))
	must(t, yaml.Unmarshal([]byte(manifests.SlackSocketMode), &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheSoloPagesPolicyLetsOnePersonDecide(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/guides/getting-started.md")
	must(t, err)
	rules, err := policy.Parse("getting-started.md", []byte(find(t, "(?s)```yaml\n(.*?)```", string(page))), nil)
	must(t, err)
	draft, err := rules.Draft(t.Context(), policy.Request{Agent: "helpdesk-agent", OnBehalfOf: "me", Action: "site.deploy", Args: jsontext.Value(`{"version":"1.2"}`)})
	must(t, err)
	if verdict := draft.Judge(policy.Situation{}); fmt.Sprint(verdict.Outcome) != "review" {
		t.Errorf("got %+v", verdict)
	}
}
