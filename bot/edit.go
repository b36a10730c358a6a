package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// edit is one store operation on one proposal. The first error sticks, and undoes all of it.
type edit struct {
	view *store.View
	now  time.Time
	// Proposal is as the events applied so far have left it.
	store.Proposal
	change store.Change
	err    error
	// scrubbed holds the texts that have been masked for this edit, by the original.
	scrubbed map[string]string
}

func (e *edit) apply(events ...lifecycle.Event) {
	if e.err != nil {
		return
	}
	var change store.Change
	before := e.Proposal
	e.Proposal, change, e.err = lifecycle.Apply(before, e.now, events...)
	e.change = e.change.And(change)
	switch {
	case startsCooldown(e.Proposal) && !startsCooldown(before):
		e.startCooldown()
	case before.State == store.Pending && e.State == store.Approved:
		e.endCooldown()
	}
	if e.Undoes != "" && e.Done() && e.State != store.Superseded && (e.State != before.State || !before.Done()) {
		e.tellUndone()
	}
}

// scrub keeps what someone wrote from quoting one of the proposal's secrets.
func (e *edit) scrub(text string) string {
	if text == "" || len(e.Wording.Secrets) == 0 {
		return text
	}
	clean, ready := e.scrubbed[text]
	if !ready {
		e.prepareFirst(func(context.Context) error {
			intent, _ := e.Thaw()
			e.scrubbed[text] = e.Wording.Secrets.Scrubber(intent.Args).Text(text)
			return nil
		})
	}
	return clean
}

// finish takes a job out of the outbox along with the edit.
func (e *edit) finish(job store.JobID) { e.change.Finished = append(e.change.Finished, job) }

// edit commits what decide does to a proposal, and returns the result. Whatever the clock has already
// decided is applied first, so that no step can act on a proposal whose time is up.
func (c *core) edit(ctx context.Context, id policy.ID, decide func(*edit)) (store.Proposal, error) {
	return c.editNeeding(ctx, id, store.Needs{}, decide)
}

// editNeeding is edit for a step that looks at more than the proposal, and is frequent enough to announce it.
func (c *core) editNeeding(ctx context.Context, id policy.ID, needs store.Needs, decide func(*edit)) (store.Proposal, error) {
	var result store.Proposal
	scrubbed := map[string]string{}
	needs.Proposals = []policy.ID{id}
	err := c.Store.Write(ctx, needs, func(view *store.View) (store.Change, error) {
		e := c.begin(view, id)
		e.scrubbed = scrubbed
		if before := e.Proposal; e.err == nil {
			decide(e)
			c.warnOfTrouble(e, before)
		}
		result = e.Proposal
		return e.change, e.err
	})
	if err != nil {
		return store.Proposal{}, err
	}
	return result, nil
}

// needsOf announces what a step that decides about the proposal will look at. The caller has thawed it.
func needsOf(p store.Proposal) store.Needs {
	return store.Needs{Thawed: &p, Resources: []string{p.Resource}, Repeats: []store.RepeatKey{cooldownOf(p)}}
}

func (c *core) begin(view *store.View, id policy.ID) *edit {
	e := &edit{view: view, now: c.now()}
	e.Proposal, e.err = view.Proposal(id)
	before := e.Proposal
	switch {
	case e.err != nil || !overdue(e.Proposal, e.now):
	case e.State == store.Executing:
		e.apply(lifecycle.TimedOut{})
	case e.State == store.Executed || e.State == store.Indeterminate:
		e.apply(lifecycle.GaveUp{Code: string(tooLate)})
	default:
		e.apply(lifecycle.Expired{})
	}
	c.warnOfTrouble(e, before)
	return e
}

func overdue(p store.Proposal, now time.Time) bool {
	return !p.Done() && (!now.Before(p.DueAt) || lifecycle.ExpiredBy(p, now))
}

// load returns a proposal as the clock has it.
func (c *core) load(ctx context.Context, id policy.ID) (store.Proposal, error) {
	p, err := c.Store.Proposal(ctx, id)
	if err != nil {
		return p, err
	}
	return c.current(ctx, p)
}

func (c *core) current(ctx context.Context, p store.Proposal) (store.Proposal, error) {
	if !overdue(p, c.now()) {
		return p, nil
	}
	return c.edit(ctx, p.ID, func(*edit) {})
}

// record commits audit entries that belong to no proposal.
func (c *core) record(ctx context.Context, entry store.Entry) error {
	entry.At = c.now()
	return c.Store.Write(ctx, store.Needs{}, func(*store.View) (store.Change, error) {
		return store.Change{Entries: []store.Entry{entry}}, nil
	})
}
