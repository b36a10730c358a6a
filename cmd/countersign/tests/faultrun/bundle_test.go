//go:build linux

package faultrun

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

const largestBundle = 6

// bundle is the jobs of a batch or a plan.
type bundle struct {
	jobs    []*job
	inOrder bool
	// leavesOut means that its first job is left out before the rest are decided.
	leavesOut bool
}

// submission is a bundle as the gate has acknowledged it. After a failover, a bundle can have a second.
type submission struct {
	*bundle
	proposals []string
}

var batchStories = []story{
	{"batched", 1, []choice{{ann, approve}}},
	{"batched", 1, []choice{{ann, approve}, {bob, approve}}},
	{"batched", 1, []choice{{ann, approve}, {bob, reject}}},
}

// planStories are those of one step. The others would need no review by themselves.
var planStories = []story{
	{"allowed", 0, nil},
	{"single", 1, []choice{{ann, approve}}},
	{"single", 1, []choice{{ann, approve}, {bob, approve}}},
	{"single", 1, []choice{{ann, approve}, {bob, reject}}},
	{"double", 2, []choice{{ann, approve}, {bob, approve}}},
}

// planBundle bundles the first few of the jobs, and returns how many.
func planBundle(random *rand.Rand, jobs []*job, inOrder bool) int {
	b := &bundle{jobs: jobs[:3+random.IntN(largestBundle-2)], leavesOut: random.IntN(2) == 0}
	shared, how := draw(random, batchStories...), draw(random, once, idempotent, verified)
	if inOrder {
		b = &bundle{jobs: jobs[:2+random.IntN(2)], inOrder: true}
		shared = draw(random, planStories...)
	}
	reviewed := draw(random, b.jobs...)
	for _, j := range b.jobs {
		j.bundle = b
		j.story = shared
		j.manner = how
		j.args.Region = jobs[0].args.Region
		j.args.Amount = 5_000_000 + j.args.Job // by which a reviewer finds it on the card
		if inOrder {
			j.manner = draw(random, once, idempotent, verified)
			j.declined = random.IntN(5) == 0
		}
		if inOrder && j != reviewed {
			j.review = "allowed"
		}
	}
	return len(b.jobs)
}

// beginBundle proposes the whole bundle in the turn of its first job.
func (r *run) beginBundle(ctx context.Context, j *job) {
	if j != j.bundle.jobs[0] {
		return
	}
	r.proposeBundle(ctx, j.bundle)
	if j.repeated {
		r.proposeBundle(ctx, j.bundle)
	}
}

func (r *run) proposeBundle(ctx context.Context, b *bundle) {
	request := client.BatchRequest{InOrder: b.inOrder}
	for _, j := range b.jobs {
		args, _ := json.Marshal(j.args) // numbers and a string
		request.Items = append(request.Items, client.Item{Action: j.action(), Args: args})
	}
	var batch client.Batch
	send := func(ctx context.Context, agent *client.Client) (_ client.Proposal, err error) {
		batch, err = agent.ProposeBatch(ctx, request, client.Options{Key: strconv.Itoa(b.jobs[0].args.Job)})
		return client.Proposal{}, err
	}
	if _, acknowledged := r.submit(ctx, b.jobs[0], send); !acknowledged {
		return
	}
	s := submission{bundle: b}
	for i, p := range batch.Proposals {
		r.acknowledged(b.jobs[i], p)
		s.proposals = append(s.proposals, p.ID)
	}
	_, repeated := r.batches.LoadOrStore(batch.ID, s)
	switch {
	case repeated:
	case b.inOrder:
		r.count("plans: acknowledged")
	default:
		r.count("batches: acknowledged")
	}
}

// sharedBallots cover only the jobs that the card shows as waiting, so any other that runs is unapproved.
func (r *run) sharedBallots(card *message, shown face) (owed []ballot) {
	known, acknowledged := r.batches.Load(card.key)
	if !acknowledged {
		return nil
	}
	s := known.(submission)
	if slices.ContainsFunc(s.proposals, r.losses.rolledBack) {
		return nil
	}
	if s.leavesOut && shown.lists(s.jobs[0]) {
		return []ballot{{choice{bob, reject}, leaveOut, s.jobs[:1], s.proposals[:1]}}
	}

	var covered ballot
	for i, j := range s.jobs {
		if shown.lists(j) {
			covered.jobs = append(covered.jobs, j)
			covered.proposals = append(covered.proposals, s.proposals[i])
		}
	}
	if len(covered.jobs) == 0 {
		r.breach(untrueCard, "%s has buttons, and lists none of its jobs: %s", card.key, shown.status)
		return nil
	}
	for _, made := range covered.jobs[0].owed(covered.proposals[0]) {
		owed = append(owed, ballot{made, made.verb, covered.jobs, covered.proposals})
	}
	return owed
}

// lists reports whether a shared card shows the job, and has not left it out.
func (f face) lists(j *job) bool {
	for line := range strings.Lines(f.status) {
		if strings.Contains(line, strconv.Itoa(j.args.Amount)) {
			return !strings.Contains(line, "Left out")
		}
	}
	return false
}

func (r *run) checkSharedCard(card *message) {
	r.count("chat: shared cards")
	shown := r.chat.look(card)
	headline, _, _ := strings.Cut(shown.status, "\n")
	if len(shown.buttons) > 0 || strings.Contains(headline, "Needs approval") || strings.Contains(headline, "Approved") {
		r.breach(untrueCard, "%s says %q, with %d buttons", card.key, headline, len(shown.buttons))
	}
}

// checkTurn requires that each earlier step of the job's plan has had its effect.
func (tg *target) checkTurn(j *job, proposal string) {
	if j.bundle == nil {
		return
	}
	if !j.bundle.inOrder {
		tg.count("batches: calls")
		return
	}
	tg.count("plans: calls")
	for _, earlier := range j.bundle.jobs[:slices.Index(j.bundle.jobs, j)] {
		earlier.mu.Lock()
		_, effects := countCalls(earlier.calls)
		earlier.mu.Unlock()
		if effects == 0 {
			tg.breach(outOfTurn, "%s was sent before job %d had an effect", proposal, earlier.args.Job)
		}
	}
}

// checkPlans requires that no step was sent after one that did not succeed. It returns the ids of the plans that
// had cause to stop.
func (r *run) checkPlans(byJob [][]client.Proposal) (stopped map[string]bool) {
	stopped = map[string]bool{}
	for n, j := range r.jobs { // a plan's steps are neighbours, and in order
		if j.bundle == nil || !j.bundle.inOrder {
			continue
		}
		for _, p := range byJob[n] {
			switch {
			case !stopped[p.Batch]:
				hasCause := p.State != client.Revoked || r.losses.wasOpen(p.ID)
				stopped[p.Batch] = !p.Ran() && hasCause
			case r.target.wasCalled(p.ID) && !r.losses.rolledBack(p.ID):
				r.breach(outOfTurn, "its plan had stopped: %s", describe(p))
			case p.State == client.Revoked:
				r.count("plans: steps that a stop held back")
			}
		}
	}
	return stopped
}
