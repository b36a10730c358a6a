package policytool

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Explanation is a verdict, and what it is about. It leaves out the arguments, since some are secret.
type Explanation struct {
	Agent    policy.AgentName  `json:"agent"`
	Action   policy.ActionName `json:"action"`
	Glob     policy.ActionName `json:"glob,omitzero"` // the key of the action's entry, if that is a glob
	Resource string            `json:"resource"`
	Summary  string            `json:"summary"`
	Subject  policy.Subject    `json:"subject,omitempty"`
	Time     time.Time         `json:"time"`
	Verdict  policy.Verdict    `json:"verdict"`

	shadowFailures []policy.Reason // known only for a case
}

// Explain returns the verdict that a stored proposal was given, without its secrets.
func Explain(p store.Proposal, current *policy.Policy) Explanation {
	scrub := scrubberOf(p, current)
	verdict := p.Verdict
	verdict.Reasons = slices.Clone(verdict.Reasons)
	for i, reason := range verdict.Reasons {
		verdict.Reasons[i].Text = scrub(reason.Text)
	}
	intent, _ := p.Thaw() // one that is erased or altered shows no subject
	subject := policy.Subject{}
	for key, value := range intent.Subject {
		subject[key] = scrub(value)
	}
	return Explanation{
		Agent: p.Agent, Action: p.Action, Resource: scrub(p.Resource), Summary: scrub(p.Wording.Summary),
		Subject: subject, Time: p.CreatedAt, Verdict: verdict, Glob: p.Plan.Glob,
	}
}

// WriteText draws the explanation as a tree.
func (e Explanation) WriteText(w io.Writer) error {
	v := e.Verdict
	root := treef("%s: %s", v.Outcome, e.Summary)
	root.addf("proposal: %s by %s at %s", e.Action, e.Agent, timestamp(e.Time))
	if e.Glob != "" {
		root.addf("governed by: actions.%s", e.Glob)
	}
	if e.Resource != "" {
		root.addf("resource: %s, owned by %s", e.Resource, cmp.Or(v.Owner, "nobody"))
	}
	for _, key := range slices.Sorted(maps.Keys(e.Subject)) {
		root.addf("subject.%s: %s", key, e.Subject[key])
	}
	for _, source := range v.Marks {
		root.addf("marked: %s%s", source.Mark, sourceNote(source))
	}
	root.addf("tier: %s", v.Tier)
	if len(v.Seats) > 0 {
		root.addf("seats: %s", policy.DescribeSeats(v.Seats))
	}
	if v.Confirm != "" {
		root.addf("confirm: %s", v.Confirm)
	}
	if v.GrantOffer != "" {
		root.addf("offers the grant: %s", v.GrantOffer)
	}
	why := root.addf("why")
	for _, reason := range v.Reasons {
		why.addf("%s: %s", cmp.Or(reason.Rule, strings.ReplaceAll(string(reason.Cause), "_", " ")), reason.Text)
	}
	if len(v.Charges) > 0 {
		limits := root.addf("limits")
		for _, c := range v.Charges {
			amount := c.Currency.Format(c.Amount)
			limits.addf("%s: %s, and this asks for %s%s", c.Limit, usedOf(c), amount, chargeNote(c))
		}
	}
	if shadows := changingShadows(v); len(shadows) > 0 {
		shadow := root.addf("in shadow")
		for _, s := range shadows {
			shadow.addf("%s would give: %s", s.Rule, summarizeShadow(s))
		}
	}
	return writeTrees(w, root)
}

// sourceNote is empty for a mark that a case gives.
func sourceNote(source policy.MarkSource) string {
	if source.Action == "" {
		return ""
	}
	return fmt.Sprintf(", by %s in proposal %s", source.Action, source.Proposal)
}

func usedOf(c policy.Charge) string {
	format := c.Currency.Format
	if c.Mixed {
		return fmt.Sprintf("%s of %s left in %s (shared by all currencies)", format(c.Left()), format(c.Max), c.Window)
	}
	return fmt.Sprintf("%s of %s used in %s", format(c.Used), format(c.Max), c.Window)
}

func chargeNote(c policy.Charge) string {
	switch {
	case c.Shadow:
		return " (shadow)"
	case !c.Counted:
		return " (not charged)"
	default:
		return ""
	}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
