package bot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// PublishAtStart is [Gate.Publish] for the file that a replica starts on. While another replica runs, a text
// that was replaced is refused: such a file is more likely out of date than meant as a rollback.
func (g *Gate) PublishAtStart(ctx context.Context, rules *policy.Policy) error {
	c := g.snapshots.current()
	replaced, err := c.Store.WasReplaced(ctx, rules.Source)
	if err != nil {
		return err
	}
	accompanied, err := c.Store.OtherReplicaRuns(ctx, c.now())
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
	c := g.snapshots.current()
	inForce, err := c.Store.RevisionUnless(ctx, 0)
	switch {
	case err != nil:
		return err
	case bytes.Equal(rules.Source, inForce.Source):
	case rules.Revision < inForce.Declared:
		lower := fmt.Errorf("its `revision` is missing or lower than %d, which is in force", inForce.Declared)
		return g.RefusePolicy(ctx, rules.Source, lower)
	default:
		if err := c.publish(ctx, inForce, rules); errors.Is(err, errOvertaken) {
			return g.Publish(ctx, rules)
		} else if err != nil {
			return err
		}
	}
	return g.snapshots.catchUp(ctx)
}

// publish does not depend on the core's policy, so that a replica which cannot load the one in force can replace it.
func (c *core) publish(ctx context.Context, inForce store.Revision, rules *policy.Policy) error {
	entry := store.Entry{At: c.now(), Event: store.EventPolicyPublished, Revision: inForce.ID + 1, Digest: policy.DigestOf(rules.Source)}
	var channels []policy.Channel
	if inForce.ID > 0 {
		for _, difference := range policy.Compare(inForce.Source, rules.Source) {
			entry.Codes = append(entry.Codes, difference.String())
		}
		channels = overseers(inForce, rules)
	}
	change := announcement(entry, store.Notice{Title: "The policy changed", Text: describeRevision(entry)}, channels)
	change.Revision = inForce.Next(rules.Source, rules.Revision, entry.At)

	return c.Config.Store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		if view.Edition() != inForce.Edition() {
			return store.Change{}, errOvertaken
		}
		return change, nil
	})
}

// overseers includes the old policy's oversight, so that a change cannot hide by removing it.
func overseers(inForce store.Revision, rules *policy.Policy) []policy.Channel {
	channels := rules.Channels(rules.Oversight)
	if old, err := policy.Parse("", inForce.Source, nil); err == nil {
		channels = append(channels, old.Channels(old.Oversight)...)
	}
	return slices.Compact(channels)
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
	g.snapshots.config.Log.Error("the policy file was refused, and the last good policy stays in force", "error", fault)
	digest := policy.DigestOf(source)
	return g.snapshots.do(func(c *core) error {
		told := store.NewFlag("policy-refused", fmt.Sprint(c.Store.edition), digest.Hex())
		return c.Store.Write(ctx, store.Needs{Markers: []store.MarkerKey{told}}, func(view *store.View) (store.Change, error) {
			e := &edit{view: view, now: c.now()}
			if !e.isSet(told) {
				e.change = announcement(store.Entry{At: e.now, Event: store.EventPolicyRefused, Digest: digest}, store.Notice{
					Title: "A change to the policy was refused",
					Text:  fmt.Sprintf("The last good policy stays in force. The fault: %.1000s", fault),
				}, c.Policy.Channels(c.Policy.Oversight))
				e.mark(told.Set())
			}
			return e.change, e.err
		})
	})
}

// HasPolicy reports whether this replica could load the newest policy that it has seen. If not, it decides nothing.
func (g *Gate) HasPolicy() bool { return !g.snapshots.behind.Load() }
