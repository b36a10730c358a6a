package card

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxTitle = 300
	maxName  = 60
)

// Builder writes the text of cards and forms.
type Builder struct {
	Policy    *policy.Policy
	PublicURL *url.URL // may be nil
	// ForPages is set for the console, where one form can hold any number of fields and ids are links.
	ForPages bool
}

// Link returns the address of a proposal's page, or "" without a public URL.
func (b Builder) Link(id policy.ID) string {
	if b.PublicURL == nil {
		return ""
	}
	return b.PublicURL.JoinPath("proposals", string(id)).String()
}

// Summary returns the head and foot of a proposal's card, for a list.
func (b Builder) Summary(p store.Proposal, now time.Time) Card {
	p = b.Redact(p)
	c := Card{
		Key:    string(p.ID),
		Title:  title(p),
		Tags:   tags(p),
		Footer: b.footer(p.ID, p.Digest),
	}
	c.Tone, c.Status = status(asOf(p, now))
	return c
}

// asOf shows a proposal as expired once the clock says so, even if nothing has recorded that yet.
func asOf(p store.Proposal, now time.Time) store.Proposal {
	if lifecycle.ExpiredBy(p, now) {
		p.State = store.Expired
	}
	return p
}

// Proposal returns the card of a proposal as it stands now.
func (b Builder) Proposal(p store.Proposal, now time.Time) Card {
	p = b.Redact(asOf(p, now))
	c := b.Summary(p, now)
	c.add(Section{Rows: outcomeRows(p)})
	c.add(Section{Bulk: true, Rows: answerRows(p)})

	intent, err := p.Thaw()
	switch {
	case p.Erased():
		erased := plain(". Its content was erased, ")
		c.add(paragraph(plain("Proposed by "), literal(p.Agent), erased, moment(p.ErasedAt)))
	case err != nil:
		c.Tone = Warning
		c.add(paragraph(strong("The stored action no longer matches its digest. It is not shown, and cannot run.")))
	default:
		arguments, files := argumentRows(intent, p.Wording)
		c.Files = files
		asked := slices.Concat(actionRows(intent), arguments, callRows(intent, p.Wording))
		// Whoever has read the predecessor needs only these, so they come first.
		c.add(Section{Heading: "What reviewers changed", Bulk: true, Rows: amendmentRows(p)})
		c.add(Section{Heading: "Changed since the last card", Bulk: true, Rows: factChangeRows(p.Wording)})
		c.add(Section{Bulk: true, Rows: linkRows(p.Wording.Links)})
		c.add(Section{Heading: "Exactly what is asked", Bulk: true, Rows: asked})
		c.add(Section{Heading: "Answers to choose from", Bulk: true, Rows: choiceRows(intent, p.Wording)})
		c.add(Section{Heading: subjectHeading, Bulk: true, Rows: subjectRows(intent, p.Wording)})
		c.add(Section{Heading: "What changes", Bulk: true, Rows: changeRows(p)})
		leadingFacts, otherFacts := factSections(p.ID, intent, p.Wording)
		c.add(leadingFacts)
		c.add(otherFacts)
		c.add(Section{Heading: "Review", Rows: append(sharedCardRows(p), b.reviewRows(p, intent)...)})
		c.add(Section{Heading: claimsHeading, Unverified: true, Bulk: true, Rows: claimRows(p.Claims)})
		c.Buttons = b.buttons(p, now)
	}
	decisions := slices.Concat(escalationRows(p), decisionRows(p), overrideRows(p), secondLookRows(p))
	c.add(Section{Heading: decisionsHeading, Rows: decisions})
	c.add(Section{Heading: callLogHeading, Rows: callLogRows(p)})
	c.Successor = p.SupersededBy
	if b.ForPages {
		c.linkTo(relatives(p))
	}
	return c
}

func token(verb Verb, p store.Proposal) Token {
	return Request{Verb: verb, Proposal: p.ID, Digest: p.Digest}.Token()
}

func title(p store.Proposal) string {
	if strings.TrimSpace(p.Wording.Summary) == "" {
		return Visible(string(p.Action))
	}
	return clip(Visible(p.Wording.Summary), maxTitle)
}

func tags(p store.Proposal) []string {
	tier := "tier: " + string(p.Verdict.Tier)
	switch {
	case p.State == store.Denied, p.Undone():
		return []string{tier}
	case p.Plan.SignOff:
		return append(signOffTags(p), tier)
	case p.Undoes != "":
		return []string{"an undo", reversibilityTags[p.Wording.Reversibility], tier}
	default:
		return []string{effectTag(p), tier}
	}
}

func effectTag(p store.Proposal) string {
	switch {
	case p.Verdict.OnlyReads():
		return "only reads"
	case p.Plan.SignOff && p.Wording.Reversibility == policy.UnknownReversibility:
		return runsNothing
	default:
		return reversibilityTags[p.Wording.Reversibility]
	}
}

var reversibilityTags = map[policy.Reversibility]string{
	policy.Reversible:           "can be undone",
	policy.Compensatable:        "can be compensated, not undone",
	policy.Irreversible:         "cannot be undone",
	policy.UnknownReversibility: "may not be undoable",
}

func (c *Card) add(section Section) {
	if len(section.Rows) > 0 {
		c.Sections = append(c.Sections, section)
	}
}

func (b Builder) footer(id policy.ID, digest policy.Digest) Text {
	return append(prose(plain("Proposal "), literal(id)), b.footerEnd(id, digest)...)
}

func (b Builder) footerEnd(id policy.ID, digest policy.Digest) (end Text) {
	if digest != "" {
		end = append(end, plain(" · digest "), literal(digest.Short()))
	}
	if link := b.Link(id); link != "" {
		end = append(end, plain(" · "), Span{Style: Link, Text: "Open in the console", URL: link})
	}
	return end
}

// callRows show where a direct call goes. Its body is made of the arguments and facts above.
func callRows(intent policy.Intent, wording policy.Wording) []Row {
	if tool := intent.Call.Tool; tool != nil {
		return []Row{{Label: "Sent as", Text: prose(plain("MCP tool "), literal(tool.Name))}}
	}
	if intent.Call.HTTP == nil {
		return nil
	}
	return []Row{{Label: "Sent as", Text: prose(literal(intent.Call.Method + " " + wording.ShownPath(intent)))}}
}

func actionRows(intent policy.Intent) []Row {
	text := prose(literal(intent.Action))
	if intent.Resource != "" {
		text = append(text, plain(" on "), literal(intent.Resource))
	}
	return []Row{{Text: text}}
}

// Notice returns the message of a notice's job.
func (b Builder) Notice(job store.Job) Card {
	c := Card{
		Key:      noticeKey(job),
		Title:    clip(Visible(job.Notice.Title), maxTitle),
		Tone:     Warning,
		Status:   "Alert",
		Sections: []Section{paragraph(plain(sentence(job.Notice.Text)))},
	}
	if job.Notice.Routine {
		c.Tone, c.Status = Neutral, "For the record"
		c.Sections[0].Rows = lineRows(job.Notice.Text)
	}
	if job.Proposal != "" {
		c.Footer = b.footer(job.Proposal, "")
	}
	return c
}

// lineRows makes a row of each line that is not empty.
func lineRows(text string) []Row {
	var rows []Row
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			rows = append(rows, Row{Text: prose(plain(sentence(line)))})
		}
	}
	return rows
}

func noticeKey(job store.Job) string {
	return "notice-" + strconv.FormatInt(int64(job.ID), 10) + "-" + strconv.FormatInt(job.CreatedAt.UnixMilli(), 36)
}

// Brief shortens and escapes a name, or a word that someone typed, for use in a sentence. Its escapes have plain
// brackets, so that escaping the whole sentence later does not escape them again.
func Brief(text string) string { return plainBrackets.Replace(clip(Visible(text), maxName)) }

var plainBrackets = strings.NewReplacer("⟦", "[", "⟧", "]")

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
