package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxDifferencesTold keeps a notice within one message on every platform.
const maxDifferencesTold = 12

var (
	errOvertaken = errors.New("another policy was published first")
	errReplaced  = errors.New("a replica started on an older text, which the policy in force has replaced; " +
		"update its file, or to go back to that text, send it SIGHUP or give the text a higher `revision`")
)

// HasPolicy reports whether this replica could load the newest policy that it has seen. If not, it decides nothing.
func (g *Gate) HasPolicy() bool { return !g.policies.Behind() }

// PublishAtStart is [Gate.Publish] for the file that a replica starts on. While another replica runs, a text
// that was replaced is refused: such a file is more likely out of date than meant as a rollback.
func (g *Gate) PublishAtStart(ctx context.Context, rules *policy.Policy) error {
	replaced, err := g.store.WasReplaced(ctx, rules.Source)
	if err != nil {
		return err
	}
	accompanied, err := g.store.OtherReplicaRuns(ctx, g.policies.Current().Now())
	if err != nil {
		return err
	}
	if replaced && accompanied {
		return g.RefusePolicy(ctx, rules.Source, errReplaced)
	}
	return g.Publish(ctx, rules)
}

// Publish puts a policy in force on every replica, unless it already is. One with a lower `revision` than
// the policy in force is refused as by [Gate.RefusePolicy], which is no error.
func (g *Gate) Publish(ctx context.Context, rules *policy.Policy) error {
	inForce, err := g.store.RevisionUnless(ctx, 0)
	switch {
	case err != nil:
		return err
	case bytes.Equal(rules.Source, inForce.Source):
		return g.policies.CatchUpWith(ctx, rules)
	case rules.Revision < inForce.Declared:
		lower := fmt.Errorf("its `revision` is missing or lower than %d, which is in force", inForce.Declared)
		return g.RefusePolicy(ctx, rules.Source, lower)
	}

	err = g.replace(ctx, inForce, rules)
	if errors.Is(err, errOvertaken) {
		return g.Publish(ctx, rules)
	}
	if err != nil {
		return err
	}
	return g.policies.CatchUpWith(ctx, rules)
}

// replace writes straight to the store, so that a replica which cannot load the policy in force can replace it.
func (g *Gate) replace(ctx context.Context, inForce store.Revision, rules *policy.Policy) error {
	entry := store.Entry{
		At: g.policies.Current().Now(), Event: store.EventPolicyPublished,
		Revision: inForce.ID + 1, Digest: policy.DigestOf(rules.Source),
	}
	if inForce.ID > 0 {
		for _, difference := range policy.Compare(inForce.Source, rules.Source) {
			entry.Codes = append(entry.Codes, difference.String())
		}
	}
	notice := store.Notice{Title: "The policy changed", Text: describeRevision(entry)}
	change := store.Change{Entries: []store.Entry{entry}}
	if inForce.ID > 0 {
		change.Jobs = tellOversight(entry, notice, inForce, rules)
	}
	change.Revision = inForce.Next(rules.Source, rules.Revision, entry.At)

	return g.store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		if view.Edition() != inForce.Edition() {
			return store.Change{}, errOvertaken
		}
		// Otherwise their tokens would work again if a later policy brought `sessions: required` back.
		endings, err := view.EndAgentSessions(entry.At, rules.RequiresSessions)
		changed := func(grant store.Grant) bool {
			return !engine.InPolicy(grant, rules) || engine.GiverIsGone(grant, rules)
		}
		grantEndings, grantsErr := engine.EndGrants(view, entry.At, "policy_changed", changed)
		loanEndings, loansErr := engine.EndLoans(view, entry.At, rules)
		return change.And(endings).And(grantEndings).And(loanEndings), errors.Join(err, grantsErr, loansErr)
	})
}

// tellOversight also tells the oversight of the old policy, at its old addresses, so that a change cannot hide by
// removing them.
func tellOversight(entry store.Entry, notice store.Notice, inForce store.Revision, rules *policy.Policy) []store.Job {
	versions := []*policy.Policy{rules}
	if old, err := policy.Parse("", inForce.Source, nil); err == nil {
		versions = append(versions, old)
	}
	var jobs []store.Job
	for _, version := range versions {
		for _, job := range engine.Announcement(entry, notice, version.Destinations(version.Oversight)).Jobs {
			job.Address = version.Address(job.Channel)
			if !slices.Contains(jobs, job) {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

func describeRevision(entry store.Entry) string {
	what := strings.Join(entry.Codes[:min(len(entry.Codes), maxDifferencesTold)], ", ")
	if untold := len(entry.Codes) - maxDifferencesTold; untold > 0 {
		what += fmt.Sprintf(" and %d more, which the audit trail lists", untold)
	} else if what == "" {
		what = "only comments, layout or order differ"
	}
	return fmt.Sprintf("Policy %d (%s) is now in force: %s.", entry.Revision, entry.Digest.Short(), what)
}

// RefusePolicy reports a policy file that cannot be published. Oversight hears of each text once, however
// many replicas find it. The source is nil if the file could not be read.
func (g *Gate) RefusePolicy(ctx context.Context, source []byte, fault error) error {
	g.log.Error("the policy file was refused, and the last good policy stays in force", "error", fault)
	digest := policy.DigestOf(source)
	notice := store.Notice{
		Title: "A change to the policy was refused",
		Text:  fmt.Sprintf("The last good policy stays in force. The fault: %.1000s", fault),
	}
	return g.policies.Do(func(snap *engine.Snapshot) error {
		told := store.NewFlag("policy-refused", fmt.Sprint(snap.Edition), digest.Hex())
		return snap.Records.Transact(ctx, store.Needs{Markers: []store.MarkerKey{told}}, func(tx *engine.Tx) {
			if !tx.IsSet(told) {
				entry := store.Entry{At: tx.Now, Event: store.EventPolicyRefused, Digest: digest}
				tx.Add(engine.Announcement(entry, notice, snap.Policy.Destinations(snap.Policy.Oversight)))
				tx.Put(told.Set())
			}
		})
	})
}
