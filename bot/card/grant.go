package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxGrantPart bounds each list, and the condition, in the form.
const maxGrantPart = 250

// GrantLabel says what the grant that a proposal offers is for. Once the proposal is erased, it gives the name.
func (b Builder) GrantLabel(p store.Proposal) string {
	name := p.Verdict.GrantOffer
	return clip(Visible(cmp.Or(strings.TrimSpace(b.Redact(p).Wording.Grants[name]), string(name))), maxTitle)
}

func allowLabel(terms policy.GrantTerms) string {
	return fmt.Sprintf("Allow up to %d for %s", terms.Max, terms.For)
}

func (b Builder) allowButtons(p store.Proposal) []Button {
	terms := b.Policy.Grant(p.Verdict.GrantOffer)
	if terms.Name == "" {
		return nil
	}
	return []Button{{allowLabel(terms), Secondary, token(Allow, p)}}
}

// AllowForm states the bounds of the grant that the proposal offers.
func (b Builder) AllowForm(request Request, p store.Proposal) *Form {
	terms := b.Policy.Grant(p.Verdict.GrantOffer)
	intro := prose(
		strong(strings.TrimRight(b.GrantLabel(p), ".")+"."),
		plain(" You approve this proposal, and "), literal(p.Agent),
		plainf(" may make up to %s of ", english.Plural(terms.Max-1, "more call", "")), namesOf(terms.Actions),
		plainf(" in the next %s, which nobody will review. ", terms.For),
	)
	intro = slices.Concat(intro, fixedText(p, terms), freeText(terms))
	if terms.When != "" {
		condition := clip(Visible(strings.Join(strings.Fields(terms.When), " ")), maxGrantPart)
		intro = append(intro, plain("Each call must meet "), Span{Style: Literal, Text: condition}, plain(". "))
	}
	intro = append(intro, plain("A call that a rule or a limit singles out still gets a card. "))
	revoke := literal(command.Line(command.Revoke, "ID"))
	intro = append(intro, plain("You can end it early with "), revoke, plain("."))

	form := &Form{
		Token:  request.Token(),
		Title:  "Allow more like this",
		Submit: allowLabel(terms),
		Intro:  intro,
		Fields: []Field{{Name: CommentField, Label: commentPrompt, Optional: true, MaxLength: MaxComment}},
	}
	if len(form.Submit) > maxSubmit {
		form.Submit = "Allow"
	}
	return form
}

func fixedText(p store.Proposal, terms policy.GrantTerms) (text Text) {
	switch {
	case p.SessionID != "":
		text = prose(plain("It holds only in this session. "))
	case p.Requester() != "":
		text = prose(plain("It holds only for calls on behalf of the same person. "))
	}
	if len(terms.Per) > 0 {
		text = append(text, strong("Must stay the same: "), namesOf(terms.Per), plain(". "))
	}
	return text
}

func freeText(terms policy.GrantTerms) Text {
	heading := strong("The agent chooses freely: ")
	switch {
	case len(terms.Free) > 0 && terms.OthersFree:
		return prose(heading, namesOf(terms.Free), plain(", and any other argument. "))
	case len(terms.Free) > 0:
		return prose(heading, namesOf(terms.Free), plain(". "))
	case terms.OthersFree:
		return prose(heading, plain("any other argument. "))
	default:
		return prose(plain("No argument can change. "))
	}
}

// namesOf lists as many names as fit, and counts the rest.
func namesOf[Name ~string](names []Name) Span {
	var list string
	for i, name := range names {
		next := clip(Visible(strings.Join(strings.Fields(string(name)), " ")), maxListedTitle)
		if len(list)+len(next) > maxGrantPart && i > 0 {
			return plainf("%s and %d more", list, len(names)-i)
		}
		list = strings.TrimPrefix(list+", "+next, ", ")
	}
	return plain(list)
}

// OpenGrant is a grant in a list.
type OpenGrant struct {
	store.Grant
	Label     string
	Uses      int
	MayRevoke bool
}

func (g OpenGrant) use() string { return fmt.Sprintf("%d of %d used", g.Uses, g.Max) }

func (g OpenGrant) origin() Text {
	return prose(plain(Brief(g.By.Name)+" opened it for "), literal(g.Agent), plain(", until "), moment(g.ExpiresAt))
}

// Card shows the grant on a page. Its key is that of the proposal that opened it.
func (g OpenGrant) Card() Card {
	return Card{
		Key:      string(g.Proposal),
		Title:    g.Label,
		Tone:     Running,
		Status:   g.use(),
		Sections: []Section{paragraph(g.origin()...)},
		Footer:   prose(plain("Grant "), literal(g.ID), plain(" · "), literal(g.Name)),
	}
}

// Grants lists the open grants.
func Grants(open []OpenGrant) Card {
	c := Card{Title: "Open grants", Tone: Neutral, Status: "No grant is open for your groups"}
	if len(open) > 0 {
		c.Tone = Running
		c.Status = "The latest first"
		c.Footer = prose(plain("To end one, type " + command.Line(command.Revoke, "ID")))
	}
	c.add(Section{Rows: listed(open, len(open), func(g OpenGrant) Row {
		head := prose(literal(g.ID), strong(" "+clip(g.Label, maxListedTitle)), plain(" · "+g.use()+" · "))
		return Row{Text: append(head, g.origin()...)}
	})})
	return c
}

// GrantChoices offers grants to someone who is typing an id.
func GrantChoices(open []OpenGrant) (choices []Choice) {
	for _, g := range open {
		if g.MayRevoke {
			choices = append(choices, Choice{string(g.ID), clip(string(g.ID)+" Grant: "+g.Label, MaxButtonLabel)})
		}
	}
	return choices
}

// openedGrant ends the line of an approval that opened a grant.
func openedGrant(d store.Decision) Text {
	if d.Grant == "" {
		return nil
	}
	return prose(plain(", and opened grant "), literal(d.Grant))
}
