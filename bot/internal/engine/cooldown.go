package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// CooldownKey finds the latest rejection of the proposal's agent, action and resource.
func CooldownKey(p store.Proposal) store.RepeatKey {
	return store.CooldownKey(p.Agent, store.CooldownName(p.Action, p.Plan.Glob), p.Resource)
}

// StartsCooldown reports whether a person has rejected or revoked the proposal.
func StartsCooldown(p store.Proposal) bool { return p.State == store.Rejected || p.StoppedBy != "" }

// cooldown is what a judgement knows of rejections. The zero value says that there has been none.
type cooldown struct {
	latest policy.ID
	until  time.Time
}

// checkCooldown makes sure that the judgement rests on the latest rejection.
func (j *Judgement) checkCooldown(tx *Tx) {
	if tx.Err != nil || tx.Agent == policy.UndoAgent { // a person asks for an undo, and may ask again
		return
	}
	latest := tx.latestRejection()
	switch {
	case latest != j.cooldown.latest:
		judged := tx.Proposal
		tx.PrepareFirst(func(ctx context.Context) error { return j.readRejections(ctx, latest, judged) })
	case !tx.Now.Before(j.cooldown.until):
		j.Evaluation = j.AfterRejections(nil)
	}
}

// readRejections reads the run of rejections that ends with the latest, if its cool-down still lasts.
func (j *Judgement) readRejections(ctx context.Context, latest policy.ID, judged store.Proposal) error {
	j.cooldown = cooldown{latest: latest}
	var run []store.Proposal
	for id := latest; id != "" && len(run) < policy.RejectionsThatDeny; {
		rejected, err := j.drafter.store.Proposal(ctx, id)
		if err != nil {
			return err
		}
		if id == latest {
			j.cooldown.until = j.Plan.Cooldown.From(rejected.ChangedAt)
		}
		if !now(j.drafter.clock).Before(j.cooldown.until) {
			break
		}
		run = append(run, rejected)
		id = rejected.EarlierRejection
	}
	return j.drafter.cpu.Run(ctx, j.Intent.Agent, func() {
		rejections := make([]policy.Rejection, len(run))
		for i, rejected := range run {
			rejections[i] = rejectionOf(rejected)
			rejections[i].ByRequester = rejectedByRequester(rejected) && rejected.Requester() == j.Intent.OnBehalfOf
			rejections[i].HasEvidence = rejections[i].WantsEvidence && addsEvidence(judged, rejected)
		}
		j.Evaluation = j.AfterRejections(rejections)
	})
}

func rejectedByRequester(p store.Proposal) bool {
	return p.State == store.Rejected && p.Decisions[len(p.Decisions)-1].Role.IsPersonal()
}

func rejectionOf(p store.Proposal) policy.Rejection {
	intent, _ := p.Thaw() // without its arguments it still counts
	rejection := policy.Rejection{
		ID: p.ID, Resource: p.Resource, Args: intent.Args, Secrets: p.Wording.Secrets, Readings: p.Wording.Readings,
		Session: p.SessionID,
	}
	if p.State == store.Revoked {
		rejection.Revoked = true
		rejection.Why = strings.TrimSuffix(p.Note, ".")
		return rejection
	}
	decision := p.Decisions[len(p.Decisions)-1]
	rejection.Why = decision.Reason.Label
	rejection.WantsEvidence = decision.Reason.Code == policy.NeedsEvidence
	if decision.Comment != "" {
		rejection.Why += ", with the comment “" + decision.Comment + "”"
	}
	return rejection
}

// addsEvidence reports whether the proposal says something in its support that the rejected one did not. One that is
// already stored was made before the rejection, and so is no reply to it.
func addsEvidence(p, rejected store.Proposal) bool {
	why := policy.Fold(p.Claims.Why)
	hasNewWhy := why != "" && why != policy.Fold(rejected.Claims.Why)
	isNew := func(link store.Evidence) bool { return !slices.Contains(rejected.Claims.Evidence, link) }
	return p.State == "" && (hasNewWhy || slices.ContainsFunc(p.Claims.Evidence, isNew))
}

func (tx *Tx) latestRejection() policy.ID {
	latest, err := tx.View.Repeated(CooldownKey(tx.Proposal))
	tx.Fail(err)
	return latest
}

// startCooldown begins a cool-down with the proposal, or lengthens the one that is running.
func (tx *Tx) startCooldown() {
	if latest := tx.latestRejection(); latest != "" && tx.Agent != policy.UndoAgent {
		earlier, err := tx.View.Proposal(latest)
		tx.Fail(err)
		if decidedTogether(tx.Proposal, earlier) { // leaving out several items is not rejecting one several times
			latest = earlier.EarlierRejection
		}
		if latest != "" && tx.Now.Before(tx.Plan.Cooldown.From(earlier.ChangedAt)) {
			tx.Apply(lifecycle.RejectedAgain{After: latest})
		}
	}
	tx.Change.Repeats = append(tx.Change.Repeats, store.Repeat{Key: CooldownKey(tx.Proposal), Proposal: tx.ID})
}

// endCooldown follows an approval. That of the rest of a card takes back nothing that was left out of it.
func (tx *Tx) endCooldown() {
	latest := tx.latestRejection()
	if latest == "" {
		return
	}
	if sharedCardOf(tx.Proposal) != "" {
		rejected, err := tx.View.Proposal(latest)
		tx.Fail(err)
		if decidedTogether(tx.Proposal, rejected) {
			return
		}
	}
	tx.Change.Repeats = append(tx.Change.Repeats, store.Repeat{Key: CooldownKey(tx.Proposal)})
}

func decidedTogether(a, b store.Proposal) bool {
	return sharedCardOf(a) != "" && sharedCardOf(a) == sharedCardOf(b)
}

// sharedCardOf returns the card on which the proposal was last decided, or else the one that it shares.
func sharedCardOf(p store.Proposal) policy.ID {
	if len(p.Decisions) == 0 {
		return p.SharedCard
	}
	return cmp.Or(p.Decisions[len(p.Decisions)-1].SharedCard, p.SharedCard)
}
