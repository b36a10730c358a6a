package card

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Notification is a notice as it is sent outside chat. It is plain text, and nothing in it can decide anything.
type Notification struct {
	// ID is the same when the same message is sent again.
	ID   string
	Kind NotificationKind
	// Title is one line, and quotes no argument.
	Title string
	Text  string
	URL   string
	// Proposals are the proposals and batches that it is about.
	Proposals []policy.ID

	// line stands for it in a list of several.
	line string
}

// NotificationKind says what a notification tells of.
type NotificationKind string

// The kinds of notification.
const (
	OfReview   NotificationKind = "review"
	OfReminder NotificationKind = "reminder"
	OfAlert    NotificationKind = "alert"
)

// maxListBytes keeps a list within ntfy's limit of 4,096 bytes for a message.
const maxListBytes = 3500

const withheld = "Its details are only in the console, because its data is sensitive."

// ReviewNotification asks for a decision on a card. The proposals are those on it that still wait.
func (b Builder) ReviewNotification(kind NotificationKind, id policy.ID, waiting []store.Proposal) Notification {
	first := waiting[0]
	what := string(first.Action.ForRecord())
	switch {
	case first.Step > 0:
		what = "a plan of " + english.Plural(len(waiting), "step", "")
	case len(waiting) > 1:
		what = fmt.Sprintf("%d calls of %s", len(waiting), what)
	}
	what += " by " + string(first.Agent)

	opening := "Review needed"
	switch {
	case kind == OfReminder:
		opening = "Still waiting"
	case len(first.Escalations) > 0:
		opening = "Escalated"
	}
	title := Visible(opening + ": " + what)
	due := lifecycle.Panel(b.Policy, first, "").Due(first.Seated())
	need := fmt.Sprintf("It needs %s, and expires %s.", policy.DescribeSeats(due), Timestamp(first.ExpiresAt))
	return Notification{
		Kind: kind, Title: title, URL: b.Link(id), Proposals: []policy.ID{id},
		Text: fmt.Sprintf("%s\n%s\nProposal %s", b.quotedSummary(waiting), need, id),
		line: fmt.Sprintf("%s (%s)", title, id),
	}
}

// quotedSummary labels and quotes the first proposal's summary, so that it cannot pose as Countersign's own words.
func (b Builder) quotedSummary(proposals []store.Proposal) string {
	for _, p := range proposals {
		if b.Policy.Confidential(p.Action) {
			return withheld
		}
	}
	label := "Summary"
	if len(proposals) > 1 {
		label = "The first"
	}
	summary := unlinked(sentence(b.Headline(proposals[0])))
	return fmt.Sprintf("%s: «%s»", label, strings.ReplaceAll(summary, "»", speltClosingQuote))
}

// unlinked breaks the addresses in text that may be an agent's. Mail programs and phones would turn them into links
// that look like the notice's own.
var unlinked = strings.NewReplacer("://", "[:]//").Replace

// AlertNotification passes an alert on. The proposal is zero if it concerns none.
func (b Builder) AlertNotification(notice store.Notice, p store.Proposal) Notification {
	n := Notification{Kind: OfAlert, Title: clip(Visible(notice.Title), maxTitle), URL: b.PublicURL.String()}
	n.Text = unlinked(sentence(notice.Text))
	if p.ID == "" {
		n.line = n.Title + ": " + n.Text
		return n
	}
	// The text may quote what has become secret since it was written.
	if b.Policy.Confidential(p.Action) || len(b.addedSecrets(p)) > 0 {
		n.Text = withheld
	}
	n.Text += "\nProposal " + string(p.ID)
	n.URL = b.Link(p.ID)
	n.Proposals = []policy.ID{p.ID}
	n.line = fmt.Sprintf("%s (%s)", n.Title, p.ID)
	return n
}

// Gathered makes one notification of several, which are all alerts or all about reviews.
func (b Builder) Gathered(all []Notification) Notification {
	if len(all) == 1 {
		return all[0]
	}
	n := Notification{Kind: OfReview, Title: fmt.Sprintf("%d reviews are waiting", len(all)), URL: b.PublicURL.String()}
	if all[0].Kind == OfAlert {
		n.Kind = OfAlert
		n.Title = fmt.Sprintf("%d alerts", len(all))
	}
	var list strings.Builder
	unlisted := 0
	for _, one := range all {
		n.Proposals = append(n.Proposals, one.Proposals...)
		if list.Len()+len(one.line) > maxListBytes {
			unlisted++
			continue
		}
		list.WriteString(one.line + "\n")
	}
	if unlisted > 0 {
		fmt.Fprintf(&list, "There are %d more.", unlisted)
	}
	n.Text = strings.TrimSpace(list.String())
	return n
}
