package policytool

import (
	"cmp"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// BatchSaving compares the decisions that were made on an action with those that its `batch` would have needed.
type BatchSaving struct {
	Action policy.ActionName `json:"action"`
	Made   int               `json:"decisions_made"`
	Needed int               `json:"decisions_needed"`
}

// replayBatches puts alike proposals on one card if they were all waiting at the same time.
type replayBatches struct {
	candidate *policy.Policy
	filling   map[policy.Likeness]*replayCard
	savings   map[policy.ActionName]*BatchSaving
	// counted holds the decisions on shared cards, each of which is on record with several proposals.
	counted map[sharedDecision]bool
}

type replayCard struct {
	items, size int
	// closesAt is when the first of its proposals got a decision.
	closesAt time.Time
	// approvals and rejections count the decisions that it needs. One rejection can leave out several items.
	approvals, rejections int
}

type sharedDecision struct {
	card    policy.ID
	kind    store.DecisionKind
	account policy.Account
	at      int64
}

func newReplayBatches(candidate *policy.Policy) replayBatches {
	return replayBatches{
		candidate: candidate,
		filling:   map[policy.Likeness]*replayCard{},
		savings:   map[policy.ActionName]*BatchSaving{},
		counted:   map[sharedDecision]bool{},
	}
}

// add takes the proposals in order of arrival, each with the candidate's verdict.
func (b replayBatches) add(p store.Proposal, draft *policy.Draft, verdict policy.Verdict) {
	decisions := slices.DeleteFunc(slices.Clone(p.Decisions), func(d store.Decision) bool {
		return d.Kind != store.Approval && d.Kind != store.Lapsed && d.Kind != store.Rejection
	})
	if len(decisions) == 0 || p.Step > 0 || p.Undoes != "" {
		return
	}
	likeness := b.candidate.Likeness(draft.Intent, draft.Wording).Under(verdict)
	if likeness.Max == 0 {
		return
	}

	if b.savings[p.Action] == nil {
		b.savings[p.Action] = &BatchSaving{Action: p.Action}
	}
	saving := b.savings[p.Action]
	saving.Made += b.countNew(decisions)
	shared := b.filling[likeness]
	if shared == nil || !shared.takes(p, likeness.Max) {
		shared = &replayCard{closesAt: decisions[0].At}
		b.filling[likeness] = shared
	}
	saving.Needed += shared.add(p, decisions)
}

// countNew counts the decisions that no earlier proposal has shared.
func (b replayBatches) countNew(decisions []store.Decision) (count int) {
	for _, d := range decisions {
		key := sharedDecision{d.SharedCard, d.Kind, d.Account, d.At.UnixNano()}
		if !b.counted[key] {
			count++
		}
		if d.SharedCard != "" {
			b.counted[key] = true
		}
	}
	return count
}

func (c *replayCard) takes(p store.Proposal, maxItems int) bool {
	return !p.CreatedAt.After(c.closesAt) && c.items < maxItems && c.size+sizeOnArrival(p) <= card.MaxSharedSize
}

// add returns how many more decisions the card needs with the proposal on it.
func (c *replayCard) add(p store.Proposal, decisions []store.Decision) (more int) {
	c.items++
	c.size += sizeOnArrival(p)
	if decisions[0].At.Before(c.closesAt) {
		c.closesAt = decisions[0].At
	}

	before := c.approvals + c.rejections
	approvals := len(decisions)
	if decisions[len(decisions)-1].Kind == store.Rejection {
		approvals--
		c.rejections = 1
	}
	c.approvals = max(c.approvals, approvals)
	return c.approvals + c.rejections - before
}

func sizeOnArrival(p store.Proposal) int { return p.Size() - len(p.Result) }

// differences lists the actions that would have needed another number of decisions.
func (b replayBatches) differences() (savings []BatchSaving) {
	for _, saving := range b.savings {
		if saving.Needed != saving.Made {
			savings = append(savings, *saving)
		}
	}
	slices.SortFunc(savings, func(a, b BatchSaving) int { return cmp.Compare(a.Action, b.Action) })
	return savings
}

func batchTrees(savings []BatchSaving) (trees []*tree) {
	for _, s := range savings {
		effect := "saved " + english.Plural(s.Made-s.Needed, "decision", "")
		if s.Needed > s.Made {
			effect = "cost " + english.Plural(s.Needed-s.Made, "more decision", "")
		}
		trees = append(trees, treef("The batch of %s would have %s: %d instead of %d.",
			s.Action, effect, s.Needed, s.Made))
	}
	if len(trees) > 0 {
		trees = append(trees, treef("This assumes that alike proposals that waited at the same time shared a card."))
	}
	return trees
}
