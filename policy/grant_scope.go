package policy

import (
	"maps"
	"slices"
	"strings"
)

const maxGrantLabel = 200

// GrantScope places a proposal under one entry of `grants`.
type GrantScope struct {
	Name GrantName
	// Key is the same for all proposals that one open grant could cover.
	Key Digest
	// Applies is set if the entry's `when` holds.
	Applies bool
}

// Granted names the open grant that covers a proposal, and who opened it.
type Granted struct {
	ID     ID        `json:"id"`
	Name   GrantName `json:"name"`
	By     Principal `json:"by"`
	ByName string    `json:"by_name"`
}

// GrantScopes has one scope for each of the action's grants whose `per` could be evaluated.
func (ev Evaluation) GrantScopes() []GrantScope { return ev.grants }

// grantLabels leaves out a label that cannot be rendered, and so keeps its grant from applying.
func (d *Draft) grantLabels() map[GrantName]string {
	if len(d.action.grants) == 0 {
		return nil
	}
	in := d.scope.fork() // with a budget of its own, so that a grant never denies a proposal
	labels := map[GrantName]string{}
	for _, g := range d.action.grants {
		if !g.filter.permits(d.Intent.Action) {
			continue
		}
		if label, err := g.label.render(in.shown()); err == nil {
			labels[g.Name] = truncate(label, maxGrantLabel)
		}
	}
	return labels
}

// ScrubbedGrants returns a cleaned copy of the grants' labels.
func (w Wording) ScrubbedGrants(clean func(string) string) map[GrantName]string {
	labels := maps.Clone(w.Grants)
	for name, label := range labels {
		labels[name] = clean(label)
	}
	return labels
}

// grantScopes counts an expression that fails as false.
func (d *Draft) grantScopes(in *scope) (scopes []GrantScope) {
	for _, g := range d.action.grants {
		if !g.filter.permits(d.Intent.Action) {
			continue
		}
		key, err := g.scopeKey(in)
		if err != nil {
			continue
		}
		_, applies := d.Wording.Grants[g.Name]
		if applies && g.when != nil {
			applies, _ = g.when.holds(in)
		}
		scopes = append(scopes, GrantScope{g.Name, key, applies})
	}
	return scopes
}

func (g boundGrant) scopeKey(in *scope) (Digest, error) {
	asker := []any{in.intent.Agent, in.intent.OnBehalfOf, in.intent.SessionID, in.history.Marks.words()}
	parts := []string{string(g.termsHash), string(mustCanonical(asker))}
	for _, per := range g.per {
		text, err := per.json(in)
		if err != nil {
			return "", err
		}
		parts = append(parts, string(text))
	}
	return DigestOf([]byte(strings.Join(parts, "\n"))), nil
}

// OnlyTierAsks reports whether the verdict is a review that one person decides, and that nothing but the tier
// asks for. A grant lifts no other.
func (v Verdict) OnlyTierAsks() bool {
	singledOut := slices.ContainsFunc(v.Reasons, func(r Reason) bool { return r.Cause != TierApplies })
	return v.Outcome == Review && len(v.Seats) == 1 && !singledOut
}

// decideWithGrants gives the verdict under the situation's grant, or else names a grant that its card can offer.
func (in *verdictInput) decideWithGrants() Verdict {
	verdict := in.decide(nil)
	if !verdict.OnlyTierAsks() || len(in.Editors) > 0 {
		return verdict
	}
	covers := func(s GrantScope) bool { return s.Applies && s.Name == in.Grant.Name }
	if slices.ContainsFunc(in.grants, covers) {
		in.granted = true
		if verdict = in.decide(nil); verdict.Outcome == Allow {
			verdict.Grant = in.Grant
		}
		return verdict
	}

	first := slices.IndexFunc(in.grants, func(s GrantScope) bool { return s.Applies })
	next := *in // a later proposal of the same kind
	next.granted = true
	next.FollowsReview = false
	if first >= 0 && next.decide(nil).Outcome == Allow {
		verdict.GrantOffer = in.grants[first].Name
	}
	return verdict
}

func (g Granted) reason() Reason {
	why := reason(UnderGrant, "%s opened the grant %s, which covers it.", g.ByName, g.Name)
	why.Rule = string(g.Name)
	return why
}
