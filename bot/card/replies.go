package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// MaxListed is how many proposals a reply lists.
	MaxListed      = 8
	maxListedOther = 3
	maxListedTitle = 100
)

// Help lists the commands.
func Help() Card {
	var rows []Row
	for _, spec := range command.Specs() {
		rows = append(rows, Row{Text: prose(literal(spec.Usage()), plain(" "+spec.Summary+"."))})
	}
	return Card{Title: "Commands", Tone: Neutral, Status: "Only you see the replies", Sections: []Section{{Rows: rows}}}
}

// SignIn holds a link to the console.
func SignIn(link string, expiresAt time.Time) Card {
	rows := []Row{
		{Text: prose(Span{Style: Link, Text: "Open the console", URL: link})},
		{Text: prose(
			plain("The link works once, until "), moment(expiresAt), plain(". Whoever opens it can decide as you."),
		)},
	}
	return Card{
		Title:    "Sign in to the console",
		Tone:     Neutral,
		Status:   "For you alone",
		Sections: []Section{{Rows: rows}},
	}
}

// WhoAmI says which person an account belongs to, and what that person may do.
func (b Builder) WhoAmI(who policy.Reviewer, account policy.Account, absences []store.Absence) Card {
	listed := prose(plain("No. To be listed, add this account under people."))
	if b.Policy.Listed(who.Who) {
		listed = prose(plain("Yes, as "), literal(who.Who))
	}
	groups := "None"
	var may []string
	if named := policy.NamedGroups(who.Groups); len(named) > 0 {
		groups = listGroups(named)
		may = append(may, "decide where your groups have a seat")
	}
	if slices.ContainsFunc(who.Groups, policy.GroupName.IsPersonal) {
		may = append(may, "decide where the requester has a seat, for your own agents")
	}
	if len(who.Borrowed()) > 0 {
		may = append(may, "decide as a stand-in")
	}
	isMember := func(group policy.GroupName) bool { return slices.Contains(who.Groups, group) }
	o := b.Policy.Overrides
	for _, power := range []struct {
		text   string
		groups []policy.GroupName
	}{
		{"override", []policy.GroupName{o.Commanders}},
		{"close others' overrides", []policy.GroupName{o.ReviewedBy}},
		{"pause and resume", b.Policy.Pausers()},
		{"read everything", []policy.GroupName{b.Policy.Oversight}},
	} {
		if slices.ContainsFunc(power.groups, isMember) {
			may = append(may, power.text)
		}
	}
	rows := []Row{
		{Label: "Account", Text: prose(literal(account.String()))},
		{Label: "In the policy", Text: listed},
		{Label: "Groups", Text: prose(plain(sentence(groups)))},
		{Label: "You may", Text: prose(plain(cmp.Or(strings.Join(may, "; "), "nothing yet")))},
	}
	rows = append(rows, b.absenceRows(who, absences)...)
	return Card{
		Title:    Brief(who.Name),
		Tone:     Neutral,
		Status:   "Identified by " + account.Platform.Title(),
		Sections: []Section{{Rows: rows}},
	}
}

// Pending lists what is open for someone's groups. One entry beyond MaxListed shows that there are more.
func (b Builder) Pending(open []Listed, pauses []store.Pause, reviews []store.Proposal, now time.Time) Card {
	c := Card{Title: "Waiting for your groups", Tone: Waiting, Status: "The soonest to expire first"}
	if len(open) == 0 {
		c.Tone, c.Status = Neutral, "No proposal is waiting"
	} else {
		c.Footer = prose(plain("To read or decide one, type " + command.Line(command.Show, "ID")))
	}
	c.add(Section{Heading: "Paused", Rows: listed(pauses, maxListedOther, b.pauseRow)})
	c.add(Section{Rows: listed(open, MaxListed, Listed.row)})
	c.add(Section{Heading: "To review afterwards", Rows: listed(reviews, maxListedOther, func(p store.Proposal) Row {
		return Row{Text: append(prose(reference(p.ID), plain(" ")), reviewText(p, now)...)}
	})})
	return c
}

var moreRow = Row{Text: prose(muted("There are more."))}

// listed returns a row for each item up to the limit, and says so if there are more.
func listed[T any](items []T, limit int, row func(T) Row) []Row {
	var rows []Row
	for _, item := range items[:min(len(items), limit)] {
		rows = append(rows, row(item))
	}
	if len(items) > limit {
		rows = append(rows, moreRow)
	}
	return rows
}

// ResumeLine is the command that ends a pause.
func ResumeLine(pause store.Pause) string {
	return strings.TrimSpace(command.Line(command.Resume, string(pause.Scope)))
}

// HowToResume says what to type to end a pause, and where if there is no chat.
func (b Builder) HowToResume(pause store.Pause) string { return b.typePrompt() + ResumeLine(pause) }

func (b Builder) typePrompt() string {
	if b.Policy.HasChat() {
		return "type: "
	}
	return "type this on the console's Commands page: "
}

// ListScopes names a few scopes.
func ListScopes(scopes []policy.Scope) string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = scope.String()
	}
	return clip(strings.Join(names, ", "), maxTitle)
}

func (b Builder) pauseRow(pause store.Pause) Row {
	return Row{Text: prose(
		plainf("%s paused %s, ", pause.By, pause.Scope), moment(pause.At),
		plain(". To end it, "+b.typePrompt()), literal(ResumeLine(pause)),
	)}
}

// PauseNotice stands above a queue while the pause is in force.
func (b Builder) PauseNotice(pause store.Pause) Card {
	return Card{
		Title:    fmt.Sprintf("Paused: %s", pause.Scope),
		Tone:     Warning,
		Status:   "New proposals are denied",
		Sections: []Section{{Rows: []Row{b.pauseRow(pause)}}},
	}
}

// ProposalChoices offers proposals to someone who is typing an id.
func (b Builder) ProposalChoices(proposals []store.Proposal) []Choice {
	choices := make([]Choice, len(proposals))
	for i, p := range proposals {
		choices[i] = Choice{string(p.ID), clip(string(p.ID)+" "+title(b.Redact(p)), MaxButtonLabel)}
	}
	return choices
}

// Trimmed returns a list with as many of its rows as fit, taking them from whichever section is longest.
func (c Card) Trimmed(fits func(Card) bool) Card {
	if fits(c) {
		return c
	}
	c.Sections = slices.Clone(c.Sections)
	c.add(Section{Rows: []Row{moreRow}})
	for !fits(c) {
		longest := slices.MaxFunc(c.Sections, func(a, b Section) int { return len(a.Rows) - len(b.Rows) })
		i := slices.IndexFunc(c.Sections, func(s Section) bool { return len(s.Rows) == len(longest.Rows) })
		if len(longest.Rows) == 0 {
			break
		}
		c.Sections[i].Rows = longest.Rows[:len(longest.Rows)-1]
	}
	return c
}

func showLine(id policy.ID) string { return command.Line(command.Show, string(id)) }

func closeLine(id policy.ID) string { return command.Line(command.Close, string(id), "COMMENT") }

// HomeHeading says how much waits for someone. With more, there may be further ones that were not counted.
func HomeHeading(waiting int, more bool) Card {
	if waiting == 0 && !more {
		return Card{Title: "Waiting for you", Tone: Success, Status: "Nothing needs your approval"}
	}
	status := english.Plural(waiting, "proposal", "") + ", the soonest to expire first"
	if more {
		status = "At least " + status
	}
	return Card{Title: "Waiting for you", Tone: Waiting, Status: status}
}

// HomeRefusal says why nothing is shown.
func HomeRefusal(why string) Card {
	return Card{
		Title:    "Waiting for you",
		Tone:     Neutral,
		Status:   "Nothing can be shown",
		Sections: []Section{paragraph(plain(sentence(why)))},
	}
}
