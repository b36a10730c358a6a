package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Batches is the part of [Agents] that handles several proposals at once. Each item is an ordinary proposal.
type Batches interface {
	// ProposeBatch judges the items in order, and stores all of them or none. Its errors are those of Propose.
	ProposeBatch(ctx context.Context, s BatchSubmission) (BatchReport, error)
	// WaitForBatch returns the batch once it is ready or the patience, which may be zero, has run out. It uses the
	// slot as Wait does.
	WaitForBatch(
		ctx context.Context, caller Caller, id policy.ID, patience time.Duration, slot ReadSlot,
	) (*BatchReport, error)
	// WithdrawBatch takes back each item that is not yet reserved, and leaves the others as they are.
	WithdrawBatch(ctx context.Context, caller Caller, id policy.ID) (BatchReport, error)
}

// BatchSubmission is several actions in one request.
type BatchSubmission struct {
	// Submission holds what the items have in common. Its action and arguments are not used.
	Submission
	Items []Item
	// InOrder makes it a plan, whose steps are decided together and run one after another.
	InOrder bool
}

// Item is one action of a batch.
type Item struct {
	Action policy.ActionName
	Args   jsontext.Value
}

// BatchReport is a batch as its agent may see it.
type BatchReport struct {
	ID      policy.ID
	InOrder bool
	// Items has each item's proposal, or the newest successor of that.
	Items []Report
	// Repeat is set when a submission was answered with an earlier batch.
	Repeat bool
	// ResultsLeftOut is set if the results were too large together, so that later items lack theirs.
	ResultsLeftOut bool
}

// Done reports whether nothing more is to come of any item.
func (r BatchReport) Done() bool {
	return !slices.ContainsFunc(r.Items, func(item Report) bool { return !item.Done() })
}

// Ready reports whether the agent can stop waiting: it is done, or the agent can claim an item.
func (r BatchReport) Ready() bool { return r.Done() || slices.ContainsFunc(r.Items, Report.Claimable) }

// Message tells a model how the items stand, and what to do next.
func (r BatchReport) Message() string {
	var sentences []string
	if r.Repeat {
		sentences = append(sentences, "This repeats an earlier request, so nothing new was proposed.")
	}
	states := make([]string, len(r.Items))
	for i, item := range r.Items {
		states[i] = string(item.State)
	}
	sentences = append(sentences, fmt.Sprintf("Its proposals: %s.", card.CountEach(states)), r.advice())
	if r.ResultsLeftOut {
		sentences = append(sentences,
			"The results are too large for one reply; read a missing one by its proposal's id.")
	}
	return strings.Join(sentences, " ")
}

func (r BatchReport) advice() string {
	var proposals, ran []store.Proposal
	for _, item := range r.Items {
		proposals = append(proposals, item.Proposal)
		if item.Ran() {
			ran = append(ran, item.Proposal)
		}
	}
	switch {
	case slices.ContainsFunc(r.Items, Report.Claimable):
		return "Claim each proposal that is claimable, run it, and report its outcome."
	case !r.Done():
		return "Wait for the outcome; do not propose them again or do it another way."
	case len(ran) == len(proposals):
		return "All of them ran; do not repeat them."
	case r.InOrder && r.Items[0].State == store.Denied:
		return "No step ran. Each step's message says why."
	case r.InOrder:
		return fmt.Sprintf("The plan stopped at step %d, whose message says why. Nothing was undone.",
			lifecycle.StoppingStep(proposals).Step)
	case len(ran) == 0:
		return "For each of them, follow its own message."
	default:
		return "Do not repeat those that ran. For each of the others, follow its own message."
	}
}
