package bot

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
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

// NewReport masks a proposal for its agent.
func NewReport(cards card.Builder, p store.Proposal) Report {
	p = cards.Redact(p)
	r := Report{Proposal: p, Args: jsontext.Value("null"), URL: cards.Link(p.ID), Trace: cards.Trace(p)}
	if intent, err := p.Thaw(); err == nil {
		r.Args = p.Wording.Secrets.Mask(intent.Args)
		r.PolicyVersion = intent.Version
	}
	if p.Verdict.Cites(policy.NotKept) {
		r.Args = jsontext.Value("null")
	}
	r.Intent = nil
	r.Cards = cards.Deliveries(p)
	return r
}

// Seats returns how many of the review's seats are filled, and how many there are.
func (r Report) Seats() (have, need int) {
	need = len(r.Verdict.Seats)
	return need - len(lifecycle.OpenSeats(r.Proposal)), need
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
// A group without a channel goes by its notices, and without those counts as posted, in the console. The stage is
// empty if there is no card to deliver.
func (r Report) Delivery() (Delivery, string) {
	if r.Verdict.Outcome != policy.Review {
		return "", ""
	}
	stage := Posted
	for _, c := range r.Cards {
		switch {
		case c.Error != "":
			return Failing, c.Error
		case (c.FilesOwed && c.FilesRefused == "") || (c.MessageID == "" && c.Queued):
			stage = Queued
		case c.MessageID == "":
			return Failing, "the proposal ended before its card could be posted"
		}
	}
	return stage, ""
}

// Ready reports whether the agent can stop waiting.
func (r Report) Ready() bool { return lifecycle.Ready(r.Proposal) }
