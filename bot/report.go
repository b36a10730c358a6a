package bot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Report is a proposal as its agent may see it.
type Report struct {
	// Proposal comes without its intent, which may hold secrets.
	store.Proposal
	Args          jsontext.Value // masked
	PolicyVersion string
	URL           string
	// Trace follows its card from the rule to the platform's last answer.
	Trace []string
	// Repeat is set when a submission was answered with an earlier proposal.
	Repeat bool
}

func (c *core) report(p store.Proposal) Report {
	p = c.cards.Redact(p)
	r := Report{Proposal: p, Args: jsontext.Value("null"), URL: c.cards.Link(p.ID), Trace: c.cards.Trace(p)}
	if intent, err := p.Thaw(); err == nil {
		r.Args, r.PolicyVersion = p.Wording.Secrets.Mask(intent.Args), intent.Version
	}
	r.Intent = nil
	return r
}

// Seats returns how many of the review's seats are filled, and how many there are.
func (r Report) Seats() (have, need int) {
	need = len(r.Verdict.Seats)
	return need - len(card.OpenSeats(r.Proposal)), need
}

// Delivery is how far a proposal's cards have got.
type Delivery string

// The stages of delivery.
const (
	Queued  Delivery = "queued"
	Posted  Delivery = "posted"
	Failing Delivery = "failing"
)

// Delivery returns the stage of the card that is worst off, and the platform's answer if that is failing.
// A review without a channel counts as posted, in the console. It is empty if there is no card to deliver.
func (r Report) Delivery() (Delivery, string) {
	if r.Verdict.Outcome != policy.Review {
		return "", ""
	}
	stage := Posted
	for _, c := range r.Cards {
		switch {
		case c.Error != "":
			return Failing, c.Error
		case c.FilesOwed || (c.MessageID == "" && c.Queued):
			stage = Queued
		case c.MessageID == "":
			return Failing, "it was over before its card could be posted"
		}
	}
	return stage, ""
}

// Message tells a model what happened and what to do next.
func (r Report) Message() string {
	message := strings.TrimSpace(card.Outcome(r.Proposal) + " " + r.advice())
	if r.State != store.Denied {
		message = strings.TrimSpace(message + " " + r.Verdict.Usage())
	}
	for _, amendment := range slices.Backward(r.Amendments) {
		message = fmt.Sprintf("%s edited %s, so args differs from what you sent. %s", card.Brief(amendment.By.Name), card.EditedNames(amendment), message)
	}
	if r.Repeat {
		return "This repeats an earlier proposal, so no new one was made. " + message
	}
	return message
}

func (r Report) advice() string {
	switch r.State {
	case store.Pending:
		advice := fmt.Sprintf("It has not run: %s must approve it by %s. Wait for it; do not propose it again or do it another way.",
			policy.DescribeSeats(card.OpenSeats(r.Proposal)), card.Timestamp(r.ExpiresAt))
		if stage, _ := r.Delivery(); stage == Failing {
			advice += " Its card could not be delivered yet; tell your operator."
		}
		return advice
	case store.Approved, store.Executing:
		if r.Claimable() {
			return "Claim it with exactly these args, and only then run it."
		} else if r.Plan.Caller {
			return "Run it once if you are the one who claimed it, and report the outcome."
		}
		return "Wait for the outcome; do not propose it again."
	case store.Executed, store.Verified:
		if r.Verdict.Tier == policy.Observe {
			return "The answer is in result."
		}
		return "Do not repeat it."
	case store.Indeterminate, store.Contradictory:
		if !r.Done() {
			return "Wait for the outcome; do not propose it again."
		}
		return "Do not retry; tell the user that a person must check."
	case store.Failed:
		if len(r.Result) == 0 {
			return "Find out why before you propose it again."
		}
		return "See result for the executor's answer before you propose it again."
	case store.Rejected:
		if comment := r.Decisions[len(r.Decisions)-1].Comment; comment != "" {
			return fmt.Sprintf("The reviewer wrote: %q. Do not send it again unchanged.", comment)
		}
		return "Do not send it again unchanged."
	case store.Denied:
		if r.Verdict.Reasons[0].Cause == policy.Paused {
			return "Stop, and tell the user. Do not do it another way; it can be proposed again after the pause."
		}
		return "Do not retry it unchanged or do it another way."
	case store.Superseded:
		return "Follow superseded_by."
	default:
		return "Propose it again only if it is still needed."
	}
}
