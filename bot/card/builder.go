package card

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxTitle = 300
	maxNames = 6
	maxName  = 60
)

// Builder words cards and forms.
type Builder struct {
	Policy    *policy.Policy
	PublicURL *url.URL // may be nil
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
	if p.ExpiredBy(now) {
		p.State = store.Expired
	}
	return p
}

// Proposal returns the card of a proposal as it stands now.
func (b Builder) Proposal(p store.Proposal, now time.Time) Card {
	p = b.Redact(asOf(p, now))
	c := b.Summary(p, now)
	c.add(Section{Rows: outcomeRows(p)})

	intent, err := p.Thaw()
	if err != nil {
		c.Tone = Warning
		c.add(Section{Rows: []Row{{Text: prose(strong("The stored action no longer matches its digest. It is not shown, and cannot run."))}}})
	} else {
		c.add(Section{Heading: "Exactly what is asked", Rows: append(actionRows(intent), argumentRows(intent.Args, p.Wording)...)})
		c.add(Section{Heading: "Review", Rows: b.reviewRows(p, intent)})
		c.add(Section{Heading: "The agent's own words (unverified)", Unverified: true, Rows: claimRows(p.Claims)})
	}
	c.add(Section{Heading: historyHeading, Rows: append(historyRows(p), overrideRows(p)...)})

	if p.State == store.Pending && err == nil {
		c.Buttons = []Button{
			{clip(Visible(p.Wording.Button), MaxButtonLabel), Primary, token(Approve, p)},
			{"Reject", Danger, token(Reject, p)},
		}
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
	tags := []string{"tier: " + string(p.Verdict.Tier)}
	switch {
	case p.State == store.Denied:
		return tags
	case p.Verdict.Tier == policy.Observe:
		return append(tags, "only reads")
	default:
		return append(tags, reversibilityTags[p.Wording.Reversibility])
	}
}

var reversibilityTags = map[policy.Reversibility]string{
	policy.Reversible:           "can be undone",
	policy.Compensatable:        "can be made up for, not undone",
	policy.Irreversible:         "cannot be undone",
	policy.UnknownReversibility: "may not be undoable",
}

func (c *Card) add(section Section) {
	if len(section.Rows) > 0 {
		c.Sections = append(c.Sections, section)
	}
}

func (b Builder) footer(id policy.ID, digest policy.Digest) Text {
	footer := prose(plain("Proposal "), literal(id))
	if digest != "" {
		footer = append(footer, plain(" · digest "), literal(digest.Short()))
	}
	if link := b.Link(id); link != "" {
		footer = append(footer, plain(" · "), Span{Style: Link, Text: "Open in the console", URL: link})
	}
	return footer
}

func actionRows(intent policy.Intent) []Row {
	text := prose(literal(intent.Action))
	if intent.Resource != "" {
		text = append(text, plain(" on "), literal(intent.Resource))
	}
	return []Row{{Text: text}}
}

func (b Builder) reviewRows(p store.Proposal, intent policy.Intent) []Row {
	proposer := prose(literal(p.Agent))
	if intent.OnBehalfOf != "" {
		proposer = append(proposer, plain(" for "+Brief(b.Policy.Name(intent.OnBehalfOf))), muted(" (the agent's claim)"))
	}
	rows := []Row{{Label: "Proposed by", Text: proposer}}
	if p.Supersedes != "" {
		rows = append(rows, Row{Label: "Replaces", Text: prose(literal(p.Supersedes), plain(", whose approvals do not carry over"))})
	}
	if p.State == store.Denied {
		return rows
	}

	rows = append(rows, Row{Label: "Policy", Text: prose(plain(sentence(p.Verdict.Explain())))})
	if len(p.Verdict.Seats) > 0 {
		rows = append(rows, Row{Label: "Who decides", Text: b.deciders(p, intent)})
	}
	rows = append(rows, Row{Label: "Credential", Text: prose(literal(intent.Call.Credential))})
	if p.State == store.Pending {
		rows = append(rows, Row{Label: "Expires", Text: prose(moment(p.ExpiresAt))})
	}
	return rows
}

func (b Builder) deciders(p store.Proposal, intent policy.Intent) Text {
	text := prose(plain(capital(policy.DescribeSeats(p.Verdict.Seats))))
	if p.State != store.Pending {
		return text
	}
	names, others := b.candidates(p, intent)
	if len(names) == 0 {
		return text
	}
	list := strings.Join(names[:min(len(names), maxNames)], ", ")
	if others || len(names) > maxNames {
		list += " and others"
	}
	return append(text, muted(" (open to "+list+")"))
}

// candidates names the listed people who could still approve, and reports whether a platform's group adds others.
func (b Builder) candidates(p store.Proposal, intent policy.Intent) (names []string, others bool) {
	panel, seen := b.Policy.Panel(p.Verdict, intent.OnBehalfOf), map[policy.Principal]bool{}
	for _, approval := range p.Approvals() {
		seen[approval.Reviewer.Who] = true
	}
	for _, group := range slices.Compact(OpenSeats(p)) {
		listed, more := panel.Candidates(group)
		for _, who := range listed {
			if !seen[who] {
				seen[who], names = true, append(names, Brief(b.Policy.Name(who)))
			}
		}
		others = others || more
	}
	return names, others
}

// Roster is a fingerprint of the people whom the policy puts on a waiting card, to tell when that is stale.
func (b Builder) Roster(p store.Proposal) string {
	var roster []string
	for _, group := range p.Verdict.Groups() {
		listed, more := b.Policy.Panel(p.Verdict, "").Candidates(group)
		for _, who := range listed {
			roster = append(roster, b.Policy.Name(who))
		}
		roster = append(roster, strconv.FormatBool(more))
	}
	return policy.DigestOf([]byte(strings.Join(roster, "\n"))).Short()
}

func claimRows(claims store.Claims) []Row {
	var rows []Row
	words := func(label, text string) {
		row := Row{Label: label, Text: prose(plain(Visible(text)))}
		if strings.Contains(text, "\n") {
			row = Row{Label: label, Block: visibleBlock(text)}
		}
		if text != "" {
			rows = append(rows, row)
		}
	}
	words("Why", claims.Why)
	for _, doubt := range claims.Doubts {
		words("Doubt", doubt)
	}
	for _, evidence := range claims.Evidence {
		rows = append(rows, Row{Label: "Evidence", Text: prose(plain(Visible(evidence.Title)+" "), literal(evidence.URL))})
	}
	return rows
}

// Notice returns the message of a notice's job.
func (b Builder) Notice(job store.Job) Card {
	c := Card{
		Key:      "notice-" + strconv.FormatInt(int64(job.ID), 10) + "-" + strconv.FormatInt(job.CreatedAt.UnixMilli(), 36),
		Title:    clip(Visible(job.Notice.Title), maxTitle),
		Tone:     Warning,
		Status:   "Alert",
		Sections: []Section{{Rows: []Row{{Text: prose(plain(sentence(job.Notice.Text)))}}}},
	}
	if job.Proposal != "" {
		c.Footer = b.footer(job.Proposal, "")
	}
	return c
}

// Brief makes a name, or a word that someone typed, fit to be quoted in a sentence.
func Brief(text string) string { return clip(Visible(text), maxName) }

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
