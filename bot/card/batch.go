package card

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func batchTitle(covered items) string {
	first := covered[0]
	text := english.Plural(len(covered), "call", "") + " of " + Visible(string(first.Action))
	if !slices.ContainsFunc(covered, func(p store.Proposal) bool { return title(p) != title(first) }) {
		text = fmt.Sprintf("%d × %s", len(covered), title(first))
	}
	if totals := covered.totals(); len(totals) == 1 {
		text += ", " + Visible(totals[0].String()) + " in all"
	}
	return clip(text, maxTitle)
}

func (all items) totals() (totals policy.Totals) {
	for _, p := range all {
		if intent, err := p.Thaw(); err == nil {
			totals.Add(intent.Args, p.Wording)
		}
	}
	return totals
}

// addItems shows once what the items have in common, and then a row of what each has for itself.
func (b Builder) addItems(c *Card, all items) {
	leading, derived, claims := make([][]Row, len(all)), make([][]Row, len(all)), make([][]Row, len(all))
	for i, p := range all {
		leading[i], derived[i] = itemRows(p)
		claims[i] = claimRows(p.Claims)
	}
	common, own := splitCommon(leading)
	commonDerived, ownDerived := splitCommon(derived)
	commonClaims, ownClaims := splitCommon(claims)

	each := Section{Heading: "What differs", Bulk: true}
	detail := Section{Heading: "More about each", Bulk: true, Folded: prose(
		plain("Each has an id, and details that follow from the above. To see them, type "), literal(showLine(c.id())),
	)}
	usual := all.usualStatus()
	remarks := make([]Text, len(all))
	for i, p := range all {
		number := strconv.Itoa(i + 1)
		remarks[i] = remark(p, usual)
		each.Rows = append(each.Rows, itemLines(number, slices.Clip(remarks[i]), own[i])...)
		detail.Rows = append(detail.Rows, itemLines(number, prose(reference(p.ID)), ownDerived[i])...)
		commonClaims = append(commonClaims, labelled("Item "+number, ownClaims[i])...)
	}
	if table := tableRows(own, remarks); table != nil {
		each.Rows = table
	}

	action := Row{Label: "Action", Text: prose(literal(all[0].Action))}
	c.add(Section{Rows: all.coverageRows()})
	c.add(Section{Heading: "The same in all", Bulk: true, Rows: slices.Concat([]Row{action}, common, commonDerived)})
	c.add(each)
	c.add(detail)
	c.add(Section{Heading: "Review", Rows: b.batchReviewRows(all)})
	c.add(Section{Heading: claimsHeading, Unverified: true, Bulk: true, Rows: commonClaims})
}

func (c *Card) id() policy.ID { return policy.ID(c.Key) }

// itemRows returns what a reviewer must read of an item, and what only follows from that.
func itemRows(p store.Proposal) (leading, derived []Row) {
	intent, err := p.Thaw()
	if err != nil {
		return unreadableRows(p), nil
	}
	arguments, _ := argumentRows(intent, p.Wording) // a proposal with files shares no card
	facts, factsForRules := factSections(p.ID, intent, p.Wording)
	changes := changeRows(p)
	for i := range changes {
		changes[i].Label = "Changes"
	}
	resource := Row{Label: "Resource", Text: prose(literal(p.Resource))}
	leading = slices.Concat(arguments, changes, facts.Rows, subjectRows(intent, p.Wording), precedentRows(p))
	derived = slices.Concat([]Row{resource}, callRows(intent, p.Wording), linkRows(p.Wording.Links), factsForRules.Rows)
	return leading, derived
}

// itemLines puts an item's short values on one line, and each long one below it.
func itemLines(number string, start Text, rows []Row) []Row {
	line := Row{Label: "Item " + number, Text: start}
	var long []Row
	for _, row := range rows {
		if row.Block != "" {
			long = append(long, row)
			continue
		}
		if len(line.Text) > 0 {
			line.Text = append(line.Text, plain(" · "))
		}
		if row.Label != "" {
			line.Text = append(line.Text, muted(row.Label+" "))
		}
		line.Text = append(line.Text, row.Text...)
	}
	switch {
	case len(line.Text) > 0:
		return append([]Row{line}, labelled(line.Label, long)...)
	case len(long) > 0:
		return labelled(line.Label, long)
	default:
		return []Row{{Label: line.Label, Text: prose(muted("nothing"))}}
	}
}

// remark says how an item stands, unless that is as usual on its card.
func remark(p store.Proposal, usual string) Text {
	switch {
	case statusWords(p) == usual:
		return nil
	case p.State == store.Rejected:
		return prose(strong("Left out"))
	case p.State == store.Superseded:
		return prose(strong("Replaced by "), literal(p.SupersededBy))
	default:
		return prose(strong(statusWords(p)))
	}
}

// coverageRows say plainly what a decision on the card is about.
func (all items) coverageRows() (rows []Row) {
	covered := all.covered()
	if waiting := covered[0].State == store.Pending; waiting {
		text := fmt.Sprintf("%s. Each runs by itself, once.", english.Plural(len(covered), "separate call", ""))
		if covered[0].Plan.SignOff {
			text = english.Plural(len(covered), "separate sign-off", "") + "."
		}
		if others := len(all) - len(covered); others > 0 {
			text += fmt.Sprintf(" It does not cover the %d marked below.", others)
		}
		rows = append(rows, Row{Label: "Your decision covers", Text: prose(plain(text))})
	}
	for _, total := range covered.totals() {
		label := clip("Total of "+Visible(strings.Join(total.Path, ".")), maxLabel)
		rows = append(rows, Row{Label: label, Text: prose(strong(Visible(total.String())))})
	}
	return rows
}

// batchReviewRows are those of one item, without what concerns that item alone.
func (b Builder) batchReviewRows(all items) []Row {
	covered := all.covered()
	one := slices.MinFunc(covered, func(a, b store.Proposal) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	intent, err := one.Thaw()
	if err != nil {
		return nil
	}
	one.Precedent = store.Precedent{}
	one.Supersedes = ""
	one.UndoneBy = ""
	one.Verdict.Charges = nil
	return append(b.reviewRows(one, intent), all.limitRows()...)
}

// limitRows give the use of the budgets that all the items count against, as if they were one request.
func (all items) limitRows() []Row {
	last := slices.MaxFunc(all, func(a, b store.Proposal) int { return cmp.Compare(a.Seq, b.Seq) })
	var together policy.Verdict
	for _, charge := range last.Verdict.Charges {
		if amount, isCommon := all.chargedTo(charge); isCommon {
			charge.Used = max(0, charge.Used+charge.Amount-amount)
			charge.Amount = amount
			together.Charges = append(together.Charges, charge)
		}
	}
	if together.Usage() == "" {
		return nil
	}
	label := fmt.Sprintf("Limits, as all %d were proposed", len(all))
	return []Row{{Label: label, Text: prose(plain(sentence(together.Usage())))}}
}

// chargedTo adds up what the items hold of a charge's budget, if each holds some, and in its currency.
func (all items) chargedTo(charge policy.Charge) (amount int64, isCommon bool) {
	isAlike := func(own policy.Charge) bool { return own.Budget == charge.Budget && own.Currency == charge.Currency }
	for _, p := range all {
		i := slices.IndexFunc(p.Verdict.Charges, isAlike)
		if i < 0 {
			return 0, false
		}
		amount += p.Verdict.Charges[i].Amount
	}
	return amount, true
}
