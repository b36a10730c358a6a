package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/store/storetest"
)

func TestStoryInABrowser(t *testing.T) {
	b := openBrowser(t)
	demo := start(t)
	elsewhere := newVisitor(t, demo)

	b.do(chromedp.Navigate(demo.link))
	b.screenshot("picker")
	b.follow("Support lead")
	b.sees("Read order A-1042", "Denied")
	b.screenshot("queue")

	b.follow("Refund $310.00")
	b.sees("A refund only goes back to the card that paid")
	b.screenshot("denied")

	b.follow("Inbox", "Send an e-mail")
	b.screenshot("email-card")
	b.screenshotAs("email-card-dark", desktop, dark)
	b.screenshotAs("email-card-phone", phone, light)
	b.follow("Edit")
	b.do(chromedp.SendKeys(chromedp.CSS("#field-arg_0"), "Good news: "))
	b.screenshot("email-form")
	b.follow("Propose the change", "Inbox", "Send an e-mail")
	b.sees("changed by Support lead")
	b.screenshot("email-edited")
	b.follow("Approve and send")
	b.sees("Executed")
	b.screenshot("email-sent")
	b.follow("Target")
	b.sees("Your desk lamp left our warehouse")

	b.follow("Inbox", "Refund $40.00")
	b.sees("This was proposed on your behalf")
	b.screenshot("refusal")

	b.follow("Inbox", "Refund $1,250.00", "Approve and refund")
	b.do(chromedp.Click(containing("label", "Checked against the order")))
	b.do(chromedp.SendKeys(chromedp.CSS("textarea"), "The photos show a cracked frame."))
	b.screenshot("refund-form")
	b.follow("Approve and refund")
	b.sees("Needs approval: has 1 of 2", "The photos show a cracked frame.")
	b.screenshot("refund-waiting")

	// The others decide outside this tab, so it can only learn of that by refreshing itself.
	elsewhere.become("finance-controller").open("Refund $1,250.00").press("Approve and refund").submit("checked", "")
	b.sees("Executed and verified", "Approved by Support lead and Finance controller", "Standing desk")
	b.screenshot("refund-verified")
	b.follow("Target")
	b.sees("Refund of $1,250.00")
	elsewhere.become("support-specialist").open("Refund $40.00").press("Approve and refund")
	b.sees("Refund of $40.00")
	b.screenshot("target")

	b.follow("Pick a person", "Incident commander")
	b.command("override")
	b.sees("Roll checkout back")
	b.screenshotAs("override-list", phone, light)
	id := run(b, chromedp.Evaluate[string]("document.querySelector('#answer code').textContent"))
	b.command("override " + id + " INC-482 outage")
	b.screenshot("override-offer")
	b.follow("Override and roll back")
	b.sees("Executed", "Overridden by Incident commander for INC-482")
	b.screenshot("overridden")
	b.command("close " + id + " All fine")
	b.sees("Ask someone else from audit")
	b.follow("Target")
	b.sees("Rollback of checkout to release 4.1.9")

	b.follow("Pick a person", "Auditor")
	b.sees("Override to review")
	b.screenshot("review-open")
	b.follow("Reviews")
	b.do(chromedp.SendKeys(chromedp.CSS(".closing input[type=text]"), "The rollback was right"))
	b.screenshot("reviews")
	b.follow("Close the review")
	b.sees("The review is closed")

	b.follow("History")
	b.screenshot("history")
	b.follow("Refund $1,250.00", "Timeline")
	b.sees("Finance controller", "The photos show a cracked frame.")
	b.screenshot("timeline")
	b.follow("Limits")
	b.sees("$1,428.00 of $2,000.00")
	b.screenshot("limits")
	b.follow("Measures")
	b.sees("Proposals decided each day", "Time to first review")
	b.screenshot("measures")
	b.screenshotAs("measures-phone", phone, dark)
	b.follow("Policy")
	b.sees("diverted-refund")
}

func TestALostReplyAndAnUndoInABrowser(t *testing.T) {
	b := openBrowser(t)
	b.do(chromedp.Navigate(start(t).link))

	b.follow("Support lead", "Refund $75.00")
	b.sees("Two wall shelves")
	b.screenshot("refund-facts")
	b.follow("Approve and refund")
	b.sees("Executed and verified", "the connection was lost")
	b.screenshot("refund-reconciled")

	b.follow("Inbox", "to the premium plan")
	b.screenshot("plan-diff")
	b.follow("Approve and change")
	b.sees("Executed and verified")
	b.screenshot("plan-changed")
	b.follow("Undo", "Propose the undo")
	b.screenshot("undo-asked")
	b.follow("Inbox", "to the basic plan")
	b.sees("someone else must")
	b.screenshot("undo-refusal")

	b.follow("Pick a person", "Support specialist", "to the basic plan", "Approve and change")
	b.sees("Executed and verified")
	b.screenshotAs("undo-done", phone, light)
	b.follow("Inbox", "to the premium plan")
	b.screenshot("plan-undone")
	b.follow("Target")
	b.sees("Refund of $75.00", "from basic to premium", "from premium to basic")
	b.screenshot("target-undone")
}

func TestOneDecisionForManyCallsInABrowser(t *testing.T) {
	b := openBrowser(t)
	demo := start(t)
	b.do(chromedp.Navigate(demo.link))

	b.follow("Support specialist", "6 calls of orders.refund")
	b.screenshot("batch")
	b.screenshotAs("batch-phone", phone, light)
	b.follow("Leave out")
	b.do(chromedp.SendKeys(chromedp.CSS("#field-items"), "4"))
	b.do(chromedp.Click(containing("label", "Not needed")))
	b.screenshot("batch-form")
	b.follow("Leave out", "Approve and refund these 5")
	demo.narrates("hears back about a batch of six refunds", "5 verified")
	b.follow("Inbox", "5 calls of orders.refund")
	b.screenshot("batch-done")

	b.follow("Inbox", "Reply on ticket 4711")
	b.screenshot("grant-offer")
	b.follow("Allow up to 5")
	b.screenshot("grant-form")
	b.follow("Allow")
	demo.narrates("proposes a second reply: executed", "proposes a third reply: executed")
	b.follow("Inbox")
	b.sees("Send replies on ticket 4711", "3 of 5 used")
	b.screenshot("grant-open")
	b.follow("Target")
	b.sees("Your screws are in the post")
	b.screenshot("target-many")
}

func (b *browser) command(line string) {
	b.t.Helper()
	b.follow("Commands")
	b.do(chromedp.SendKeys(chromedp.CSS("#command-line input[name=line]"), line))
	b.follow("Run")
}

// browser is one tab of a headless Chromium.
type browser struct {
	t   *testing.T
	tab context.Context
}

func openBrowser(t *testing.T) *browser {
	t.Helper()
	// The allocator adds --no-sandbox by itself, for root alone.
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(storetest.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.NoFirstRun,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("hide-scrollbars", true),
	})
	allocator, closeBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(closeBrowser)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	// The first action starts the browser, which lives as long as that action's context.
	if err := chromedp.Do(tab, display(desktop, light)); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &browser{t: t, tab: tab}
}

// run performs an action, and fails the test if that takes longer than anyone would wait.
func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *browser) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, action)
}

// follow clicks each link or button in turn, and waits for the page that it leads to.
func (b *browser) follow(labels ...string) {
	b.t.Helper()
	for _, label := range labels {
		click := chromedp.Click(containing("*[self::a or self::button]", label))
		run(b, chromedp.WaitEvent(cdppage.LoadEventFired, func(cdppage.EventLoadEventFired) bool { return true }, click))
	}
}

// sees waits until the page shows each text.
func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.do(chromedp.WaitVisible(containing("main", text)))
	}
}

func containing(element, text string) chromedp.Search {
	return chromedp.Search(fmt.Sprintf("//%s[contains(., %q)]", element, text))
}

type viewport struct{ width, height int64 }

var (
	desktop = viewport{1200, 700}
	phone   = viewport{390, 844}
)

type colourScheme string

const (
	light colourScheme = "light"
	dark  colourScheme = "dark"
)

func display(size viewport, scheme colourScheme) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(
		chromedp.EmulateViewport(size.width, size.height),
		chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: string(scheme)}},
			})
			return err
		}),
	)
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	b.screenshotAs(name, desktop, light)
}

// screenshotAs checks that the page fits the width, and saves it if COUNTERSIGN_SCREENSHOTS names a folder.
func (b *browser) screenshotAs(name string, size viewport, scheme colourScheme) {
	b.t.Helper()
	b.do(display(size, scheme))
	defer b.do(display(desktop, light))
	if width := run(b, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); width > size.width {
		b.t.Errorf("%s is %d pixels wide, on a screen of %d", name, width, size.width)
	}

	folder := os.Getenv("COUNTERSIGN_SCREENSHOTS")
	if folder == "" {
		return
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		b.t.Fatal(err)
	}
	// On a screen as tall as the page, buttons that stick to its bottom stand in their own place.
	size.height = run(b, chromedp.Evaluate[int64]("document.documentElement.scrollHeight"))
	b.do(display(size, scheme))
	const lossless = 100
	if err := os.WriteFile(filepath.Join(folder, name+".png"), run(b, chromedp.FullScreenshot(lossless)), 0o600); err != nil {
		b.t.Fatal(err)
	}
}
