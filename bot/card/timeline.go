package card

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Timeline is a proposal's life, step by step.
type Timeline struct {
	Head  Card
	Steps []Step
	// Caveat is set if refusals may be missing.
	Caveat Text
}

// Step is one thing that happened.
type Step struct {
	At   time.Time
	Tone Tone
	Text Text
	// Detail is small print, such as the account and the groups that a person acted with.
	Detail  Text
	Comment string
	// Rows hold what was sent to the target or came back from it, masked.
	Rows []Row
	// Related is another proposal that the step leads to or comes from.
	Related policy.ID
}

// When returns the step's time as text.
func (s Step) When() Text { return prose(moment(s.At)) }

// Timeline takes most steps from the proposal's record. The audit trail adds what the record lacks, such as refusals.
func (b Builder) Timeline(p store.Proposal, trail store.Trail, now time.Time) Timeline {
	p = b.Redact(p)
	steps := slices.Concat(
		b.trailSteps(trail),
		reviewSteps(p),
		holdSteps(p),
		callSteps(p),
		decisionSteps(p, store.Settling),
		b.endSteps(p, trail),
		laterSteps(p),
	)
	slices.SortStableFunc(steps, func(x, y Step) int { return x.At.Compare(y.At) })
	timeline := Timeline{Head: b.Listing(p, now), Steps: append(b.firstSteps(p), steps...)}
	if !trail.StoppedAt.IsZero() {
		timeline.Caveat = prose(
			plain("Every decision and call is here. Refused attempts and other side notes are shown up to "),
			moment(trail.StoppedAt), plain("; later ones are in "), literal("countersign audit export"),
		)
	}
	return timeline
}

func (b Builder) firstSteps(p store.Proposal) []Step {
	proposed := Step{At: p.CreatedAt, Tone: Neutral, Text: prose(literal(p.Agent), plain(" proposed it"))}
	if requester := p.Requester(); requester != "" {
		proposed.Text = append(proposed.Text, plain(" for "+Brief(b.Policy.Name(requester))))
	}
	if p.Supersedes != "" {
		proposed.Text = prose(plain("It took the place of an earlier proposal by "), literal(p.Agent))
		proposed.Related = p.Supersedes
	} else if p.Undoes != "" {
		proposed.Text = append(proposed.Text, plain(", to undo an earlier one"))
		proposed.Related = p.Undoes
	}

	judged := Step{
		At:     p.CreatedAt,
		Tone:   Success,
		Text:   prose(plain("The policy allowed it")),
		Detail: prose(plain(sentence(p.Verdict.Explain()))),
	}
	switch p.Verdict.Outcome {
	case policy.Allow:
		if grant := p.Verdict.Grant.ID; grant != "" {
			judged.Text = prose(plain("Grant "), literal(grant), plain(" allowed it"))
		}
	case policy.Deny:
		judged.Tone = Failure
		judged.Text = prose(plain("The policy denied it"))
	case policy.Review:
		judged.Tone = Waiting
		judged.Text = prose(plain("The policy asked for " + policy.DescribeSeats(p.Verdict.Seats)))
	}
	return []Step{proposed, judged}
}

func reviewSteps(p store.Proposal) (steps []Step) {
	for _, e := range p.Escalations {
		step := Step{At: e.At, Tone: Waiting, Text: prose(plain("With no answer in time, it was escalated"))}
		if e.By.Who != "" {
			step.Text = prose(strong(Brief(e.By.Name)), plain(" escalated it"))
			step.Detail = authorityText(policy.Account{}, e.By.Groups)
		}
		step.Text = append(step.Text, plainf(" to %s, who can now decide for %s", e.To, e.Seat))
		steps = append(steps, step)
	}
	for _, d := range p.Decisions {
		if d.Kind == store.Settling || d.Kind == store.Marking { // these follow the calls
			continue
		}
		step := decisionStep(d)
		if d.Kind == store.Overriding {
			bypassed := policy.DescribeSeats(p.Override.Bypassed)
			step.Text = append(step.Text, plain(", in "), literal(d.Incident), plain(", without "+bypassed))
		}
		steps = append(steps, step)
	}
	if p.Drawn() {
		drawn := prose(plain("It was drawn at random for a second look"))
		steps = append(steps, Step{At: p.SecondLook.DrawnAt, Tone: Neutral, Text: drawn})
	}
	return steps
}

var decisionTones = map[store.DecisionKind]Tone{
	store.Approval:   Success,
	store.Rejection:  Failure,
	store.Overriding: Warning,
	store.Lapsed:     Warning,
}

func decisionStep(d store.Decision) Step {
	step := Step{
		At:      d.At,
		Tone:    cmp.Or(decisionTones[d.Kind], Neutral),
		Text:    prose(strong(Brief(d.Reviewer.Name)), plainf(" %s %s", decisionVerbs[d.Kind], capacity(d))),
		Detail:  authorityText(d.Account, d.Reviewer.Groups),
		Comment: visibleBlock(d.Comment),
	}
	step.Text = append(step.Text, openedGrant(d)...)
	if d.Reason.Label != "" {
		step.Text = append(step.Text, plain(": "+Visible(d.Reason.Label)))
	}
	if d.Kind == store.Lapsed {
		step.Text = append(step.Text, plain(lapsedNote))
	}
	return step
}

func authorityText(account policy.Account, groups []policy.GroupName) (text Text) {
	if account != (policy.Account{}) {
		text = prose(plain("As "), literal(account.String()), plain(". "))
	}
	if len(groups) > 0 {
		text = append(append(text, plain("At the time, a member of ")), literals(groups)...)
	}
	return text
}

func callSteps(p store.Proposal) (steps []Step) {
	for i, attempt := range p.Attempts {
		step := Step{
			At:     attempt.StartedAt,
			Tone:   Neutral,
			Text:   prose(plainf("Call %d %s", i+1, attemptWords[attempt.Outcome])),
			Detail: prose(plain(Brief(attempt.Detail))),
		}
		switch {
		case lifecycle.EndedByRestore(attempt):
			step.Text = prose(plainf("Call %d may or may not have been made", i+1))
			step.Detail = prose(plain(attempt.Detail))
		case p.Plan.SignOff:
			step.Text = prose(plain("It passed the last checks"))
		case p.Plan.Caller:
			step.Text = prose(plain("The agent claimed it, to run it itself"))
		}
		if i == 0 { // every later call sends the same
			step.Rows = requestRows(p)
		}
		if i == lastAnswered(p) {
			step.Rows = append(step.Rows, replyRows(p)...)
		}
		steps = append(steps, step)
		steps = append(steps, observationSteps(p, i+1)...)
	}
	return steps
}

// observationSteps are the checks of the target that followed that many calls.
func observationSteps(p store.Proposal, attempts int) (steps []Step) {
	for i, seen := range p.Observations {
		if seen.Attempts != attempts {
			continue
		}
		step := Step{At: seen.At, Tone: Neutral, Text: prose(plain(capitalize(describeObservation(seen))))}
		if i == len(p.Observations)-1 {
			step.Rows = jsonRows("What the check read", p.Seen)
		}
		steps = append(steps, step)
	}
	return steps
}

func holdSteps(p store.Proposal) (steps []Step) {
	for _, hold := range p.Holds {
		scope := literal(hold.Pause.Scope.String())
		paused := prose(strong(hold.Pause.By), plain(" paused "), scope)
		steps = append(steps,
			Step{At: hold.Pause.At, Tone: Warning, Text: paused},
			Step{At: hold.From, Tone: Warning, Text: prose(plain("The pause held it back"))},
		)
		if !hold.Until.IsZero() {
			released := prose(plain("The pause had ended, so it was released"))
			steps = append(steps, Step{At: hold.Until, Tone: Neutral, Text: released})
		}
	}
	return steps
}

// endSteps says how the proposal ended. A denial needs no such step, since the first steps already show it.
func (b Builder) endSteps(p store.Proposal, trail store.Trail) []Step {
	if !p.Done() || p.State == store.Denied {
		return nil
	}
	tone, words := status(p)
	step := Step{
		At:      p.ChangedAt,
		Tone:    tone,
		Text:    prose(strong(words)),
		Detail:  prose(plain(sentence(Outcome(p)))),
		Related: p.SupersededBy,
	}
	for _, entry := range trail.Entries {
		if entry.Event == store.EventRevoked && entry.By != "" {
			step.Text = prose(strong(Brief(b.Policy.Name(entry.By))), plain(" revoked it"))
			step.Detail = authorityText(entry.Account, entry.Groups)
		}
	}
	if p.UndoneBy != "" {
		step.Detail = append(step.Detail, plainf(" Its undo is %s.", p.UndoState))
		step.Related = p.UndoneBy
	}
	return []Step{step}
}

func decisionSteps(p store.Proposal, kind store.DecisionKind) (steps []Step) {
	for _, d := range p.Decisions {
		if d.Kind == kind {
			steps = append(steps, decisionStep(d))
		}
	}
	return steps
}

func laterSteps(p store.Proposal) []Step {
	steps := decisionSteps(p, store.Marking)
	for _, closure := range p.Closures() {
		steps = append(steps, decisionStep(closure))
	}
	if p.Erased() {
		steps = append(steps, Step{At: p.ErasedAt, Tone: Neutral, Text: prose(plain("Its content was erased"))})
	}
	return steps
}

// sideNotes describe the events that only the audit trail keeps. A note that starts with a space follows a name.
var sideNotes = map[store.Event]string{
	store.EventRefused:          " was refused",
	store.EventLapsed:           " lost the authority, which freed their seat",
	store.EventReseated:         " moved to another seat, and left this one",
	store.EventOverridePrepared: " prepared an override",
	store.EventUndoProposed:     " asked for an undo",
	store.EventCleared:          " cleared its cool-down",
	store.EventUndeliverable:    "A message about it could not be delivered",
	store.EventReviewOverdue:    "Its after-action review was overdue",
}

func (b Builder) trailSteps(trail store.Trail) (steps []Step) {
	for _, entry := range trail.Entries {
		words, noted := sideNotes[entry.Event]
		if !noted {
			continue
		}
		step := Step{
			At:     entry.At,
			Tone:   Warning,
			Text:   prose(plain(words)),
			Detail: authorityText(entry.Account, entry.Groups),
		}
		if strings.HasPrefix(words, " ") {
			step.Text = slices.Insert(step.Text, 0, strong(Brief(cmp.Or(b.Policy.Name(entry.By), "Someone"))))
		}
		if len(entry.Codes) > 0 {
			step.Text = append(append(step.Text, plain(": ")), codesText(entry)...)
		}
		steps = append(steps, step)
	}
	return steps
}
