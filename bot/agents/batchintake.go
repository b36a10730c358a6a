package agents

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// batchIntake is an [intake] for several items.
type batchIntake struct {
	snap      *engine.Snapshot
	caller    bot.Caller
	binding   policy.Binding
	requester policy.Principal
	batch     store.Batch
	items     []*batchItem // nil after a fault
	// fitsOneCard is set for a plan whose steps a reviewer in chat could be given whole.
	fitsOneCard bool
	keyed       store.Repeat
	// planKey finds an earlier plan with the same steps.
	planKey store.RepeatKey
	fault   error
}

// batchOutcome is what one run of the transaction has decided.
type batchOutcome struct {
	change    store.Change
	proposals []store.Proposal // one for each item
	// earlier is the batch that answers the request, if it is a repeat.
	earlier policy.ID
	full    *bot.QueueFullError
}

// judgedItem is an item that becomes a new proposal.
type judgedItem struct {
	*batchItem
	tx      *engine.Tx
	verdict policy.Verdict
}

func (s *Service) newBatchIntake(
	ctx context.Context, snap *engine.Snapshot, submission bot.BatchSubmission, session store.AgentSession,
) *batchIntake {
	in := &batchIntake{
		snap: snap, caller: submission.Caller,
		binding: policy.Binding{SessionID: session.ID, Subject: session.Subject},
		batch: store.Batch{
			ID: policy.NewID(), Agent: submission.Agent, SessionID: session.ID, InOrder: submission.InOrder,
		},
	}
	submission.Submission, in.fault = bind(snap.Policy, submission.Submission, session)
	if in.fault == nil && submission.Key != "" {
		in.fault = s.cpu.Run(ctx, submission.Agent, func() { in.keyed = keyedBatch(submission) })
	}
	if in.fault == nil {
		in.fault = s.prepareItems(ctx, in, submission)
	}
	if in.fault == nil && submission.InOrder {
		in.planKey = planKey(in.items)
	}
	return in
}

func keyedBatch(s bot.BatchSubmission) store.Repeat {
	content := []any{"batch", s.InOrder, s.OnBehalfOf, s.Claims}
	for _, item := range s.Items {
		args, _ := policy.Canonicalize(item.Args) // what is not JSON is refused later
		content = append(content, item.Action, args)
	}
	return store.Repeat{Key: store.IdempotencyKey(s.Agent, s.Key).In(s.Session), Content: store.Fingerprint(content...)}
}

func planKey(steps []*batchItem) store.RepeatKey {
	keys := make([]store.RepeatKey, len(steps))
	for i, step := range steps {
		keys[i] = step.candidate.RequestKey
	}
	return store.PlanKey(keys)
}

func (in *batchIntake) needs() (needs store.Needs) {
	for _, item := range in.items {
		addCandidateNeeds(&needs, item.candidate)
	}
	return needs
}

func (in *batchIntake) decide(view *store.View) (batchOutcome, error) {
	if err := checkSession(in.snap, view, in.caller); err != nil {
		return batchOutcome{}, err
	}
	if first, err := proposalUnderKey(view, in.keyed); first != "" || err != nil {
		return answerWithBatchOf(view, first, err)
	}
	if in.fault != nil {
		return batchOutcome{}, in.fault
	}
	if first, err := in.findEarlierPlan(view); first != "" || err != nil {
		return answerWithBatchOf(view, first, err)
	}

	answers, txs, fresh := in.judgeEach(view)
	if err := engine.FirstFault(txs); err != nil {
		return batchOutcome{}, err
	}
	if in.batch.InOrder {
		in.judgeTogether(fresh)
	}
	for _, item := range fresh {
		item.candidate.PreparedFor(item.tx, item.verdict)
	}
	if err := cmp.Or(engine.FirstFault(txs), in.checkReadable(fresh)); err != nil {
		return batchOutcome{}, err
	}
	for _, item := range fresh {
		if full := checkQueues(in.snap, item.tx, item.verdict); full != nil {
			return batchOutcome{change: item.tx.Change, full: full}, item.tx.Err
		}
	}

	records := in.admit(fresh, answers)
	return batchOutcome{change: records.And(engine.ChangeOf(txs)), proposals: engine.ProposalsOf(answers)},
		engine.FirstFault(txs)
}

func answerWithBatchOf(view *store.View, item policy.ID, err error) (batchOutcome, error) {
	if err != nil {
		return batchOutcome{}, err
	}
	p, err := view.Proposal(item)
	return batchOutcome{earlier: p.Batch}, err
}

// findEarlierPlan returns the first step of the plan that answers this one, if this is a retry without a key.
func (in *batchIntake) findEarlierPlan(view *store.View) (policy.ID, error) {
	if in.planKey == "" || in.keyed.Key != "" {
		return "", nil
	}
	first, err := view.Repeated(in.planKey)
	if first == "" || err != nil {
		return "", err
	}
	tx := in.items[0].candidate.Begin(view, in.snap.Now())
	if !tx.IsAnsweredByPlan(first) {
		return "", tx.Err
	}
	return first, tx.Err
}

// judgeEach judges each item against the usage of those before it. It returns the transaction that answers each
// item, the same without duplicates, and the items that repeat nothing.
func (in *batchIntake) judgeEach(view *store.View) (answers, txs []*engine.Tx, fresh []*judgedItem) {
	now := in.snap.Now()
	joinsNone := in.keyed.Key != "" || in.batch.InOrder
	ahead := map[store.TallyKey]int{}
	byRequest := map[store.RepeatKey]*engine.Tx{}
	joinedByID := map[policy.ID]*engine.Tx{}

	for _, item := range in.items {
		c := item.candidate
		if same := byRequest[c.RequestKey]; same != nil && !joinsNone {
			answers = append(answers, same)
			continue
		}
		tx := c.Begin(view, now)
		tx.Ahead = ahead
		joined, situation := c.CheckRepeat(tx, in.keyed.Key != "")
		if joined != nil && in.batch.InOrder { // a step belongs to one plan, so a person must say if it runs again
			tx.Fail(joined.Err)
			if !joined.Verdict.OnlyReads() {
				situation.StepRepeats = joined.ID
			}
			joined = nil
		}
		switch {
		case joined == nil:
			item.idle.check(tx, &c.Judgement)
			verdict := c.JudgeNew(tx, situation)
			for _, held := range lifecycle.Holds(verdict) {
				ahead[held.Key] += held.Count
			}
			if grant := verdict.Grant.ID; grant != "" {
				ahead[store.GrantUses(grant)]++
			}
			fresh = append(fresh, &judgedItem{item, tx, verdict})
			txs = append(txs, tx)
		case joinedByID[joined.ID] != nil:
			tx = joinedByID[joined.ID]
		default:
			tx = joined
			joinedByID[tx.ID] = tx
			txs = append(txs, tx)
		}
		byRequest[c.RequestKey] = tx
		answers = append(answers, tx)
	}
	return answers, txs, fresh
}

func (in *batchIntake) judgeTogether(steps []*judgedItem) {
	verdicts := make([]policy.Verdict, len(steps))
	for i, step := range steps {
		verdicts[i] = step.verdict
	}
	for i, verdict := range in.snap.Policy.JudgeTogether(verdicts, in.requester) {
		steps[i].verdict = verdict
	}
}

func (in *batchIntake) checkReadable(items []*judgedItem) error {
	for _, item := range items {
		switch {
		case item.verdict.Outcome != policy.Review:
		case !item.candidate.Readable:
			return policy.Invalid(itemField(item.index), "is too large for a reviewer to be given whole")
		case in.batch.InOrder && !in.fitsOneCard:
			return bot.ErrTooLarge
		}
	}
	return nil
}

// admit stores the new proposals, and returns the records that concern several of them.
func (in *batchIntake) admit(fresh []*judgedItem, answers []*engine.Tx) (records store.Change) {
	records.SharedCards = in.shareCards(fresh)
	for _, item := range fresh {
		item.candidate.Admit(item.tx, item.verdict)
		item.idle.reset(item.tx)
		item.candidate.RecordRequest(item.tx)
	}

	batch := in.batch
	for _, tx := range answers {
		batch.Items = append(batch.Items, tx.ID)
	}
	records.Batches = []store.Batch{batch}
	for _, repeat := range []store.Repeat{in.keyed, {Key: in.planKey}} {
		if repeat.Key != "" { // then no item has joined another, so the first names this batch
			repeat.Proposal = batch.Items[0]
			records.Repeats = append(records.Repeats, repeat)
		}
	}
	return records
}

// shareCards gives the items that can share a card its id.
func (in *batchIntake) shareCards(items []*judgedItem) (cards []store.SharedCard) {
	groups := [][]*judgedItem{items}
	if !in.batch.InOrder {
		groups = alikeGroups(items)
	}
	for i, group := range groups {
		shared := store.SharedCard{ID: in.batch.ID, Batch: in.batch.ID}
		if i > 0 {
			shared.ID = policy.NewID()
		}
		for _, item := range group {
			item.tx.SharedCard = shared.ID
			shared.Items = append(shared.Items, item.tx.ID)
		}
		cards = append(cards, shared)
	}
	return cards
}

// alikeGroups returns each set of two or more items that fits on one card.
func alikeGroups(items []*judgedItem) (groups [][]*judgedItem) {
	type group struct {
		items []*judgedItem
		size  int
	}
	var all []*group
	filling := map[policy.Likeness]*group{}
	for _, item := range items {
		likeness := item.likeness.Under(item.verdict)
		size := item.tx.Size()
		g := filling[likeness]
		if g == nil || len(g.items) >= likeness.Max || g.size+size > card.MaxSharedSize {
			g = &group{}
			filling[likeness] = g
			all = append(all, g)
		}
		g.items = append(g.items, item)
		g.size += size
	}
	for _, g := range all {
		if len(g.items) > 1 {
			groups = append(groups, g.items)
		}
	}
	return groups
}
