package demo

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestStoryOverHTTP(t *testing.T) {
	demo := start(t)
	demo.narrates("reading an order: executed", "another account: denied", "an e-mail: pending", "$40 refund: pending", "$1,250 refund: pending")
	v := newVisitor(t, demo)
	v.get("/").shows("Pick a sample person")
	v.get(targetPath).shows("Look-up of order A-1042").lacks("E-mail to", "Refund of")

	v.become("auditor").open("Send an e-mail").shows("Only members of support can decide").lacks("Approve and send")

	queue := v.become("support-lead").shows("Read order A-1042", "Executed", "Refund $310.00", "Denied")
	queue.open("Send an e-mail").press("Approve and send")
	demo.narrates("an e-mail: executed")
	v.get(targetPath).shows("E-mail to buyer@example.com", "Your desk lamp", "Approved by support-lead")

	queue.open("Refund $40.00").shows("proposed on your behalf").lacks("Approve and refund")
	queue.open("Refund $1,250.00").press("Approve and refund").submit("checked", "").shows("Needs approval: has 1 of 2")
	v.get(targetPath).lacks("Refund of")

	v.become("finance-controller").open("Refund $1,250.00").press("Approve and refund").submit("checked", "")
	demo.narrates("$1,250 refund: verified")

	v.become("support-specialist").open("Refund $40.00").press("Reject").submit("not_needed", "Shipping was free")
	demo.narrates("$40 refund: rejected", "Shipping was free")
	v.get(targetPath).shows("Refund of $1,250.00 on order B-2210").lacks("$40.00", "$310.00")

	queue.open("Reply on ticket 4711").press("Approve and reply") // which opens no grant
	demo.narrates("a second reply: pending")
}

func TestALostReplyIsReconciledAndPaidOnce(t *testing.T) {
	demo := start(t)
	v := newVisitor(t, demo)
	card := v.become("support-specialist").open("Refund $75.00").shows("Two wall shelves", "15000")
	card.press("Approve and refund")
	demo.narrates("$75 refund: verified")
	v.get(card.path).shows("Executed and verified", "the connection was lost")
	if paid := strings.Count(v.get(targetPath).html, "Refund of $75.00"); paid != 1 {
		t.Errorf("the shop paid %d times", paid)
	}
}

func TestAnEscalatedGiftCardIsSettledByAPerson(t *testing.T) {
	demo := start(t)
	v := newVisitor(t, demo)
	card := v.become("support-lead").open("Give a $200.00 gift card")
	card.press("Escalate").shows("Someone from finance can now decide it too")

	v.become("finance-controller").open("Give a $200.00 gift card").press("Approve and give")
	demo.narrates("a gift card: indeterminate")
	v.get(targetPath).shows("Gift card of $200.00 for regular@example.com")
	v.get("/").open("Give a $200.00 gift card").press("It happened").submit("", "It is under Target")
	v.get(card.path).shows("Executed", "It is under Target")
	if issued := strings.Count(v.get(targetPath).html, "Gift card of"); issued != 1 {
		t.Errorf("the shop issued %d gift cards", issued)
	}
}

func TestAnUndoNeedsSomeoneElse(t *testing.T) {
	demo := start(t)
	v := newVisitor(t, demo)
	change := v.become("support-lead").open("Move corner-cafe to the premium plan").shows("basic")
	change.press("Approve and change")
	demo.narrates("a change of plan: verified")

	v.get(change.path).press("Undo").submit("", "")
	undo := v.get("/").open("Move corner-cafe to the basic plan")
	undo.shows("someone else must").lacks("Approve and change")
	v.get(targetPath).shows("from basic to premium").lacks("from premium to basic")

	v.become("support-specialist")
	v.get(undo.path).press("Approve and change")
	v.awaits(undo.path, "Executed and verified")
	v.get(targetPath).shows("from premium to basic")
}

func TestOnlyALocalVisitorPicksAPerson(t *testing.T) {
	demo := start(t)
	for name, test := range map[string]struct {
		host, site, person string
		want               int
	}{
		"at 127.0.0.1":                {"127.0.0.1:8080", "same-origin", "auditor", http.StatusSeeOther},
		"at localhost":                {"localhost:8080", "same-origin", "auditor", http.StatusSeeOther},
		"under another name":          {"shop.example", "same-origin", "auditor", http.StatusForbidden},
		"under a look-alike name":     {"127.0.0.1.example", "same-origin", "auditor", http.StatusForbidden},
		"from another site":           {"127.0.0.1:8080", "cross-site", "auditor", http.StatusForbidden},
		"from another local port":     {"127.0.0.1:8080", "same-site", "auditor", http.StatusForbidden},
		"as someone outside the cast": {"127.0.0.1:8080", "same-origin", "slack:U01", http.StatusBadRequest},
	} {
		t.Run(name, func(t *testing.T) {
			form := url.Values{"person": {test.person}}
			request, err := http.NewRequest(http.MethodPost, demo.link, strings.NewReader(form.Encode()))
			if err != nil {
				t.Fatal(err)
			}
			request.Host = test.host
			request.Header.Set("Sec-Fetch-Site", test.site)
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			response, err := http.DefaultTransport.RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			signedIn := len(response.Cookies()) > 0
			if response.StatusCode != test.want || signedIn != (test.want == http.StatusSeeOther) {
				t.Errorf("got %d, signed in: %t; want %d", response.StatusCode, signedIn, test.want)
			}
		})
	}
}

func TestInterruptWhileStartingIsNoError(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if err := Run(ctx, 0, io.Discard, io.Discard); err != nil {
		t.Error(err)
	}
}
