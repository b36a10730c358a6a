package demo

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
)

const accountChange = "Pay Lamp Works into a new account"

func TestASignedApprovalInABrowser(t *testing.T) {
	b := openBrowser(t)
	authenticator := b.plugInAuthenticator()
	demo := start(t)
	elsewhere := newVisitor(t, demo)
	card := elsewhere.become("auditor").open(accountChange).shows("Nobody who could approve it has a passkey")

	b.do(chromedp.Navigate(demo.link))
	b.screenshot("sign-picker")
	b.follow("Be invited as the treasurer", "Accept and sign in", "Add a passkey")
	fingerprint := run(b, chromedp.Evaluate[string]("document.querySelector('.passkey code').textContent"))
	b.do(chromedp.Navigate(demo.origin + card.path))
	b.do(chromedp.WaitNotPresent(containing("main", "Cannot be signed yet")))
	b.follow("Approve and change")
	b.sees("Sign with your passkey", "Exactly what is asked")
	b.screenshot("sign")
	b.screenshotAs("sign-phone", phone, dark)

	b.setUserVerified(authenticator, false)
	b.do(chromedp.Click(containing("button", "Sign and approve")))
	b.sees("You can try again")
	b.setUserVerified(authenticator, true)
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

func TestWithoutAPasskeyTheTreasurerCanOnlyReject(t *testing.T) {
	demo := start(t)
	card := newVisitor(t, demo).become(signer).open(accountChange)
	card.press("Approve and change").shows("you have none")
	card.press("Reject").submit("wrong_content", "")
	demo.narrates("a change of bank account: rejected")
}
