package card

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// MaxSharedSize is how large the proposals on one card may be together, for their text to fit in its file.
	MaxSharedSize = MaxFileBytes / WorstGrowth
	// WorstGrowth is that of a byte that is spelt out, or a line that is indented.
	WorstGrowth        = 16
	maxSharedDecisions = 10
)

// items are the proposals on a shared card, in its order.
type items []store.Proposal

func (all items) isPlan() bool { return all[0].Step > 0 }

func (all items) where(wanted func(store.Proposal) bool) items {
	return slices.DeleteFunc(slices.Clone(all), func(p store.Proposal) bool { return !wanted(p) })
}

func (all items) waiting() items {
	return all.where(func(p store.Proposal) bool { return p.State == store.Pending })
}

// covered returns those that the card is about: the waiting ones, or else those that were not called off.
func (all items) covered() items {
	if waiting := all.waiting(); len(waiting) > 0 {
		return waiting
	}
	if kept := all.where(func(p store.Proposal) bool { return !lifecycle.Released(p) }); len(kept) > 0 {
		return kept
	}
	return all
}

// usualStatus is the commonest among those that the card is about.
func (all items) usualStatus() (usual string) {
	counts := map[string]int{}
	for _, p := range all.covered() {
		words := statusWords(p)
		if counts[words]++; counts[words] > counts[usual] {
			usual = words
		}
	}
	return usual
}

// DigestOfAll binds a click on a shared card to each proposal that it shows.
func DigestOfAll(proposals []store.Proposal) policy.Digest {
	var digests strings.Builder
	for _, p := range proposals {
		digests.WriteString(string(p.Digest))
	}
	return policy.DigestOf([]byte(digests.String()))
}

func (b Builder) itemsAsOf(proposals []store.Proposal, now time.Time) items {
	all := make(items, len(proposals))
	for i, p := range proposals {
		all[i] = b.Redact(asOf(p, now))
	}
	return all
}

// SharedSummary returns the head and foot of a shared card, for a list.
func (b Builder) SharedSummary(shared store.SharedCard, proposals []store.Proposal, now time.Time) Card {
	return b.sharedSummary(shared, b.itemsAsOf(proposals, now))
}

func (b Builder) sharedSummary(shared store.SharedCard, all items) Card {
	c := Card{Key: string(shared.ID), Title: all.title(), Tags: tags(all[0]), Footer: b.sharedFooter(shared, all)}
	if all.isPlan() {
		c.Tags = planTags(all)
	}
	c.Tone, c.Status = all.status()
	return c
}

// Shared returns the card of several proposals as they stand now.
func (b Builder) Shared(shared store.SharedCard, proposals []store.Proposal, now time.Time) Card {
	all := b.itemsAsOf(proposals, now)
	c := b.sharedSummary(shared, all)
	c.add(Section{Rows: all.outcomeRows()})
	if all.isPlan() {
		b.addSteps(&c, all)
	} else {
		b.addItems(&c, all)
	}
	c.add(Section{Heading: decisionsHeading, Rows: all.decisionRows()})
	c.Buttons = b.sharedButtons(Request{Proposal: shared.ID, Digest: DigestOfAll(all)}, all)
	return c
}

func (all items) title() string {
	if all.isPlan() {
		return planTitle(all)
	}
	return batchTitle(all.covered())
}

func (b Builder) sharedFooter(shared store.SharedCard, all items) Text {
	var footer Text
	switch {
	case all.isPlan():
		footer = prose(plain("Plan "), literal(shared.ID))
	case shared.Batch == "":
		footer = prose(plain("Selection "), literal(shared.ID))
	case shared.Batch == shared.ID:
		footer = prose(plain("Batch "), literal(shared.ID))
	default:
		footer = prose(plain("Card "), literal(shared.ID), plain(" of batch "), literal(shared.Batch))
	}
	return append(footer, b.footerEnd(shared.ID, DigestOfAll(all))...)
}

// tonesByUrgency orders what a shared card can say of itself.
var tonesByUrgency = []Tone{Waiting, Running, Warning, Failure, Success, Neutral}

// status is that of the item which most needs attention. In a batch, leaving some out is no failure.
func (all items) status() (Tone, string) {
	shown := all
	if !all.isPlan() {
		shown = all.where(func(p store.Proposal) bool { return p.State != store.Rejected })
	}
	if len(shown) == 0 {
		shown = all
	}
	urgent := slices.MinFunc(shown, func(a, b store.Proposal) int {
		aTone, _ := status(a)
		bTone, _ := status(b)
		return slices.Index(tonesByUrgency, aTone) - slices.Index(tonesByUrgency, bTone)
	})
	tone, words := status(urgent)
	alike := all.where(func(p store.Proposal) bool { return statusWords(p) == words })
	switch {
	case tone == Waiting || tone == Running || len(alike) == len(all):
		return tone, words
	case all.isPlan() && slices.ContainsFunc(all, func(p store.Proposal) bool { return !p.Ran() }):
		return Warning, fmt.Sprintf("Stopped at step %d", lifecycle.StoppingStep(all).Step)
	default:
		return tone, fmt.Sprintf("%s: %d of %d", words, len(alike), len(all))
	}
}

func statusWords(p store.Proposal) string {
	_, words := status(p)
	return words
}

// outcomeRows say what has come of the proposals: once if that is the same for all, and otherwise in numbers.
func (all items) outcomeRows() []Row {
	first := Outcome(all[0])
	if !slices.ContainsFunc(all, func(p store.Proposal) bool { return Outcome(p) != first }) {
		return outcomeRows(all[0])
	}
	if all.isPlan() || len(all.waiting()) > 0 { // each step or row says so itself
		return nil
	}
	states := make([]string, len(all))
	for i, p := range all {
		states[i] = strings.ToLower(statusWords(p))
	}
	return []Row{{Text: prose(plainf("Of %d: %s.", len(all), CountEach(states)))}}
}

// CountEach says how often each word occurs: "48 executed, 2 rejected".
func CountEach(words []string) string {
	counts := map[string]int{}
	var order []string
	for _, word := range words {
		if counts[word]++; counts[word] == 1 {
			order = append(order, word)
		}
	}
	for i, word := range order {
		order[i] = fmt.Sprintf("%d %s", counts[word], word)
	}
	return strings.Join(order, ", ")
}

// decisionRows list each decision once, however many proposals it covered.
func (all items) decisionRows() []Row {
	var decisions []store.Decision
	for _, p := range all {
		for _, d := range p.Decisions {
			isSame := func(other store.Decision) bool {
				return other.Kind == d.Kind && other.Account == d.Account && other.At.Equal(d.At)
			}
			if !slices.ContainsFunc(decisions, isSame) {
				decisions = append(decisions, d)
			}
		}
	}
	slices.SortStableFunc(decisions, func(a, b store.Decision) int { return a.At.Compare(b.At) })

	rows := escalationRows(all.covered()[0])
	for _, d := range decisions[max(0, len(decisions)-maxSharedDecisions):] {
		row := decisionRow(d)
		if !all.isPlan() {
			row.Text = append(row.Text, muted(fmt.Sprintf(" (%d of %d)", max(1, d.Together), len(all))))
		}
		rows = append(rows, row)
	}
	return rows
}

func (b Builder) sharedButtons(request Request, all items) (buttons []Button) {
	add := func(verb Verb, label string, emphasis Emphasis) {
		request.Verb = verb
		buttons = append(buttons, Button{label, emphasis, request.Token()})
	}
	waiting := all.waiting()
	if len(waiting) == 0 {
		if slices.ContainsFunc(all, func(p store.Proposal) bool { return p.State == store.Approved }) {
			add(Revoke, "Revoke", Danger)
		}
		return buttons
	}

	add(Approve, all.approveLabel(), Primary)
	add(Reject, "Reject", Danger)
	if !all.isPlan() && len(waiting) > 1 {
		add(LeaveOut, "Leave out", Secondary)
	}
	if len(lifecycle.Escalatable(b.Policy, waiting[0])) > 0 {
		request.Which = len(waiting[0].Escalations)
		add(Escalate, "Escalate", Secondary)
	}
	return buttons
}

// approveLabel says how much the button covers, and its consequence where that is the same for all.
func (all items) approveLabel() string {
	waiting := all.waiting()
	var count string
	switch {
	case len(waiting) == 1:
		count = " this 1"
	case all.isPlan():
		count = fmt.Sprintf(" all %d steps", len(all))
	case len(waiting) == len(all):
		count = fmt.Sprintf(" all %d", len(all))
	default:
		count = fmt.Sprintf(" these %d", len(waiting))
	}
	label := Visible(waiting[0].Wording.Button)
	differs := slices.ContainsFunc(waiting, func(p store.Proposal) bool { return Visible(p.Wording.Button) != label })
	// A longer label names an amount or a target, which would read as that of the whole batch.
	isVerbOnly := strings.HasPrefix(label, "Approve and ") && len(strings.Fields(label)) == 3
	if all.isPlan() || differs || !isVerbOnly || Width(label+count) > MaxButtonLabel {
		label = "Approve"
	}
	return label + count
}

// SharedReminder asks again for a decision on a shared card. The caller adds whom it mentions.
func (b Builder) SharedReminder(shared store.SharedCard, proposals []store.Proposal, job store.Job) Card {
	all := b.itemsAsOf(proposals, job.CreatedAt)
	return b.reminder(b.sharedSummary(shared, all), all.covered()[0], job)
}

// sharedCardRows lead from a proposal's own card to the one that it shares.
func sharedCardRows(p store.Proposal) []Row {
	switch {
	case p.Step > 0:
		return []Row{{Label: "Part of", Text: prose(
			plainf("a plan, as step %d. It is decided on the plan's card: ", p.Step), literal(showLine(p.SharedCard)),
		)}}
	case p.SharedCard != "":
		return []Row{{Label: "Part of", Text: prose(plain("a batch: "), literal(showLine(p.SharedCard)))}}
	case p.Batch != "":
		text := prose(plain("batch "), literal(p.Batch), plain(", and decided by itself"))
		return []Row{{Label: "Part of", Text: text}}
	default:
		return nil
	}
}

// unreadableRows stand for a proposal whose content cannot be shown.
func unreadableRows(p store.Proposal) []Row {
	if p.Erased() {
		return []Row{{Text: prose(muted("Its content was erased."))}}
	}
	return []Row{{Text: prose(strong("It no longer matches its digest, and cannot run."))}}
}

// splitCommon returns the rows that every list has, and what is left of each list.
func splitCommon(lists [][]Row) (common []Row, own [][]Row) {
	type rowKey struct{ label, text, block string }
	keyOf := func(row Row) rowKey { return rowKey{row.Label, row.Text.String(), row.Block} }

	listsWith := map[rowKey]int{}
	for i, rows := range lists {
		for _, row := range rows {
			if key := keyOf(row); listsWith[key] == i { // so that one which a list has twice counts once
				listsWith[key]++
			}
		}
	}
	isCommon := func(row Row) bool { return listsWith[keyOf(row)] == len(lists) }
	for _, rows := range lists {
		own = append(own, slices.DeleteFunc(slices.Clone(rows), isCommon))
	}
	common = slices.DeleteFunc(slices.Clone(lists[0]), func(row Row) bool { return !isCommon(row) })
	return common, own
}

// labelled returns the rows with a prefix to their labels.
func labelled(prefix string, rows []Row) []Row {
	rows = slices.Clone(rows)
	for i, row := range rows {
		rows[i].Label = strings.TrimSuffix(prefix+" · "+row.Label, " · ")
	}
	return rows
}
