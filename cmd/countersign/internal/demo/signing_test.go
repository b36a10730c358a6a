package demo

import (
	"regexp"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/adapters/email/emailtest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
)

const accountChange = "Pay Lamp Works into a new account"

func TestASignedApprovalInABrowser(t *testing.T) {
	b := openBrowser(t)
	b.plugInAuthenticator()
	mailpit := mailTheTreasurer(t)
	demo := start(t)
	elsewhere := newVisitor(t, demo)
	elsewhere.become("auditor").open(accountChange).shows("Nobody who could approve it has a passkey")

	b.do(chromedp.Navigate(demo.link))
	b.screenshot("sign-picker")
	b.follow("Be invited as the treasurer", "Accept and sign in", "Add a passkey")
	fingerprint := run(b, chromedp.Evaluate[string]("document.querySelector('.passkey code').textContent"))
	b.do(chromedp.Navigate(linkInMail(t, mailpit)))
	b.do(chromedp.WaitNotPresent(containing("main", "Cannot be signed yet")))
	b.follow("Approve and change")
	b.sees("Sign with your passkey", "Exactly what is asked")
	b.screenshot("sign")
	b.screenshotAs("sign-phone", phone, dark)

	b.follow("Sign and approve")
	b.sees("Executed", "signed with passkey "+fingerprint)
	b.screenshotAs("signed-phone", phone, light)
	elsewhere.get(targetPath).shows("Payments to Lamp Works")

	pin, err := audit.ParsePin(signer + ":" + fingerprint)
	if err != nil {
		t.Fatal(err)
	}
	export := strings.NewReader(elsewhere.get(exportPath).html)
	report, err := audit.VerifyExport(t.Context(), export, nil, func(int64) {}, pin)
	if err != nil || !report.Whole || report.PinnedSignatures != 1 {
		t.Errorf("the export gives %+v, %v", report, err)
	}
}

// mailTheTreasurer gives the test's demo a mail server.
func mailTheTreasurer(t *testing.T) *emailtest.Mailpit {
	mailpit := emailtest.Start(t)
	usualPolicy, usualSettings := policyFile, settingsTemplate
	t.Cleanup(func() { policyFile, settingsTemplate = usualPolicy, usualSettings })

	policyFile = []byte(strings.NewReplacer(
		"{name: Treasurer", "{email: treasurer@example.com, name: Treasurer", "treasury: {", "treasury: {notify: [email], ",
	).Replace(string(usualPolicy)))
	smtp := "\nsmtp: {url: 'smtp://" + mailpit.SMTP + "', from: gate@example.com}\n"
	settingsTemplate = template.Must(template.New("settings").Parse(settingsSource + smtp))
	return mailpit
}

func linkInMail(t *testing.T, mailpit *emailtest.Mailpit) string {
	t.Helper()
	refresh, deadline := time.Tick(50*time.Millisecond), time.After(patience)
	for {
		if inbox := mailpit.Inbox("treasurer@example.com"); len(inbox) > 0 {
			return regexp.MustCompile(`http://localhost:\d+/proposals/\w+`).FindString(inbox[0].Text)
		}
		select {
		case <-refresh:
		case <-deadline:
			t.Fatal("the treasurer got no mail")
		}
	}
}

func TestWithoutAPasskeyTheTreasurerCanOnlyReject(t *testing.T) {
	demo := start(t)
	card := newVisitor(t, demo).become(signer).open(accountChange)
	card.press("Approve and change").shows("you have none")
	card.press("Reject").submit("wrong_content", "")
	demo.narrates("a change of bank account: rejected")
}
