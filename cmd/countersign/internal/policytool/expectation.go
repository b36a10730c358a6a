package policytool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// expectation is a case's `expect`. What it leaves out is not compared.
type expectation struct {
	Verdict outcome                    `yaml:"verdict"`
	Tier    policy.Tier                `yaml:"tier"`
	Seats   []policy.GroupName         `yaml:"seats"`
	Rule    yamlfile.OneOrMany[string] `yaml:"rule"`
	Shadow  yamlfile.OneOrMany[string] `yaml:"shadow"`
	Offers  policy.GrantName           `yaml:"offers"`
	Confirm confirmation               `yaml:"confirm"`
	Says    string                     `yaml:"says"`
}

// DecodeYAML implements [yamlfile.Decoder].
func (e *expectation) DecodeYAML(at yamlfile.Place) {
	type keys expectation
	at.Decode((*keys)(e))
	at.Require("verdict")
}

// outcome is a [policy.Outcome] that may also be [Invalid].
type outcome policy.Outcome

// DecodeYAML implements [yamlfile.Decoder].
func (o *outcome) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, (*policy.Outcome)(o), "verdict", policy.Allow, policy.Review, policy.Deny, Invalid)
}

// confirmation is a [policy.Confirmation] that may also be [noConfirmation].
type confirmation policy.Confirmation

const noConfirmation policy.Confirmation = "none"

// DecodeYAML implements [yamlfile.Decoder].
func (c *confirmation) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, (*policy.Confirmation)(c), "confirmation", policy.ByPasskey, noConfirmation)
}

// unmet describes each way in which the verdict differs from the expected one.
func (e *expectation) unmet(v policy.Verdict, shadowFailures []policy.Reason) []string {
	if e == nil {
		return []string{"it has no `expect`, and so tests nothing"}
	}
	var rules, shadows, unmet []string
	for _, reason := range v.Reasons {
		if reason.Rule != "" && !slices.Contains(rules, reason.Rule) {
			rules = append(rules, reason.Rule)
		}
	}
	for _, shadow := range changingShadows(v) {
		shadows = append(shadows, shadow.Rule)
	}
	compare := func(key string, asked bool, want, got string) {
		if asked && want != got {
			unmet = append(unmet, fmt.Sprintf("%s: expected %s, got %s", key, want, got))
		}
	}
	compare("verdict", true, string(e.Verdict), string(v.Outcome))
	compare("tier", e.Tier != "", string(e.Tier), string(v.Tier))
	compare("seats", e.Seats != nil, sortedList(e.Seats), sortedList(v.Seats))
	compare("rule", e.Rule != nil, sortedList(e.Rule), sortedList(rules))
	compare("shadow", e.Shadow != nil, sortedList(e.Shadow), sortedList(shadows))
	compare("offers", e.Offers != "", string(e.Offers), string(cmp.Or(v.GrantOffer, "nothing")))
	compare("confirm", e.Confirm != "", string(e.Confirm), string(cmp.Or(v.Confirm, noConfirmation)))
	v.Reasons = slices.Concat(v.Reasons, shadowFailures)
	if !strings.Contains(v.Explain(), e.Says) {
		unmet = append(unmet, fmt.Sprintf("says: expected %q among the reasons", e.Says))
	}
	return append(unmet, e.unexpectedFailures(v.Reasons)...)
}

// unexpectedFailures lists the evaluation failures that `says` does not mention. A failure denies the proposal, and so
// could be mistaken for a rule that matched.
func (e *expectation) unexpectedFailures(reasons []policy.Reason) (failures []string) {
	failureCauses := []policy.Cause{policy.ExpressionFailed, policy.FactUnreadable, policy.UnknownAction}
	for _, reason := range reasons {
		failed := slices.Contains(failureCauses, reason.Cause)
		asked := e.Says != "" && (strings.Contains(reason.Text, e.Says) || strings.Contains(e.Says, reason.Text))
		if failed && !asked {
			failures = append(failures, reason.Text+" If that is meant, quote it in `says`.")
		}
	}
	return failures
}

// unknownAgent names an agent that the policy lacks, unless `says` names it too.
func (c Case) unknownAgent(rules *policy.Policy) []string {
	agent := c.Proposal.Agent
	known := agent == policy.UndoAgent || slices.Contains(rules.AgentNames(), agent)
	expected := c.Expect != nil && strings.Contains(c.Expect.Says, string(agent))
	if known || expected {
		return nil
	}
	const format = "proposal.agent: the policy has no agent named %q. If that is meant, name it in `says`."
	return []string{fmt.Sprintf(format, agent)}
}

// unusedFacts names facts that the action never reads.
func (c Case) unusedFacts(rules *policy.Policy) (failures []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Facts)) {
		if !rules.ReadsFact(c.Proposal.Action, name) {
			failures = append(failures, fmt.Sprintf("facts: the action reads no fact named %q", name))
		}
	}
	return failures
}

// unusedLimits names usage that played no part. A misspelt limit would otherwise let its case pass untested.
func (h history) unusedLimits(v policy.Verdict) (failures []string) {
	for _, name := range slices.Sorted(maps.Keys(h.Used)) {
		if !slices.ContainsFunc(v.Charges, func(c policy.Charge) bool { return c.Limit == name }) {
			failures = append(failures, fmt.Sprintf("history.used: no limit named %q applies to this proposal", name))
		}
	}
	return failures
}

func sortedList[S ~string](items []S) string { return list(slices.Sorted(slices.Values(items))) }
