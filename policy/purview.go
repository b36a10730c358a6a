package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Purview is the part of a policy that concerns some groups: the actions that they may own or review, and the
// rules and limits on those actions. The oversight group's purview is the whole policy.
type Purview struct {
	policy  *Policy
	groups  []GroupName
	actions []ActionName
}

// PurviewOf returns what the members of the groups may read.
func (p *Policy) PurviewOf(groups []GroupName) Purview {
	v := Purview{policy: p, groups: groups}
	for _, name := range sortedKeys(p.actions) {
		if v.includes(p.Oversight) || slices.ContainsFunc(p.groupsInvolved(p.actions[name]), v.includes) {
			v.actions = append(v.actions, name)
		}
	}
	return v
}

func (v Purview) includes(group GroupName) bool { return slices.Contains(v.groups, group) }

func (p *Policy) groupsInvolved(a *action) (groups []GroupName) {
	if a.Tier == Prohibited {
		return nil
	}
	for _, i := range p.possibleOwners(a) {
		groups = append(groups, p.owners[i].Group)
	}
	groups = append(groups, a.tierReviewers()...)
	for _, r := range a.rules {
		groups = append(groups, r.Reviewers...)
	}
	for _, l := range a.limits {
		groups = append(groups, l.Reviewers...)
	}
	return groups
}

// Part is an entry of the policy file, such as "rules.large-refund", as YAML without its comments and anchors.
type Part struct{ Name, YAML string }

// Parts returns the entries that are in the purview, in the order of the file.
func (v Purview) Parts() ([]Part, error) {
	file, err := yamlfile.Parse("", v.policy.Source)
	if err != nil {
		return nil, err
	}
	var parts []Part
	wanted := v.partNames()
	for _, section := range file.Root().Entries() {
		for _, entry := range entriesOf(section) {
			if !wanted[entry.Key] {
				continue
			}
			var text strings.Builder
			encoder := yaml.NewEncoder(&text)
			encoder.SetIndent(2)
			if err := errors.Join(encoder.Encode(plainYAML(entry.Place)), encoder.Close()); err != nil {
				return nil, fmt.Errorf("write out %s: %w", entry.Key, err)
			}
			parts = append(parts, Part{entry.Key, text.String()})
		}
	}
	return parts, nil
}

// plainYAML spells out what an anchor stands for, since that may be in a part that is not shown.
func plainYAML(at yamlfile.Place) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case at.IsMap():
		node.Kind = yaml.MappingNode
		for _, entry := range at.Entries() {
			key := &yaml.Node{Kind: yaml.ScalarNode, Value: entry.Key}
			node.Content = append(node.Content, key, plainYAML(entry.Place))
		}
	case at.IsList():
		node.Kind = yaml.SequenceNode
		node.Style = yaml.FlowStyle
		for _, item := range at.Items() {
			node.Content = append(node.Content, plainYAML(item))
		}
	default:
		node.Value, _ = at.Text()
		if _, isText := at.JSON().(string); isText {
			node.Tag = "!!str"
		}
	}
	return node
}

// entriesOf splits a section into entries that have their full names.
func entriesOf(section yamlfile.Entry) (entries []yamlfile.Entry) {
	switch section.Key {
	case "defaults":
		return []yamlfile.Entry{section}
	case "owners":
		for i, item := range section.Items() {
			entries = append(entries, yamlfile.Entry{Key: ownerPart(i), Place: item})
		}
	default:
		named, _ := namedEntries(section.Place)
		for _, entry := range named {
			entries = append(entries, yamlfile.Entry{Key: section.Key + "." + entry.Key, Place: entry.Place})
		}
	}
	return entries
}

func ownerPart(i int) string { return fmt.Sprintf("owners[%d]", i) }

func (v Purview) partNames() map[string]bool {
	names := map[string]bool{"defaults": len(v.actions) > 0}
	for _, group := range v.groups {
		names["groups."+string(group)] = true
	}
	for i, owner := range v.policy.owners {
		names[ownerPart(i)] = v.includes(owner.Group)
	}
	for _, name := range v.actions {
		names["actions."+string(name)] = true
		for _, r := range v.policy.actions[name].rules {
			names["rules."+r.Name] = true
		}
		for variable := range v.policy.actions[name].variableTerms() {
			names[variable] = true
		}
	}
	for _, l := range v.Limits() {
		names["limits."+l.Name] = true
	}
	return names
}

// Limit is an entry of `limits`, as it is shown.
type Limit struct {
	Name string
	// Actions are those that it covers within the purview.
	Actions        []ActionName
	When, Sum      string
	Per            []string
	Window         Period
	Max            int64
	Denomination   Denomination
	Over           Outcome
	OnlyUnreviewed bool
	Shadow         bool
	// Shared is set if its budgets may hold proposals on resources that other groups own.
	Shared bool
}

// Limits returns the limits on the purview's actions, by name.
func (v Purview) Limits() []Limit {
	byName := map[string]Limit{}
	for _, name := range v.actions {
		a := v.policy.actions[name]
		for _, l := range a.limits {
			byName[l.Name] = Limit{
				Name:           l.Name,
				Actions:        l.over.filter.appendNames(byName[l.Name].Actions, a),
				When:           l.When,
				Sum:            l.Sum,
				Per:            sorted(l.Per),
				Window:         Period(l.Window),
				Max:            int64(l.Max),
				Denomination:   l.denomination,
				Over:           Outcome(l.Over),
				OnlyUnreviewed: l.Counts == countsUnreviewed,
				Shadow:         l.Shadow,
				Shared:         v.sharesWithOthers(l.limit),
			}
		}
	}
	var limits []Limit
	for _, name := range sortedKeys(byName) {
		limits = append(limits, byName[name])
	}
	return limits
}

func (v Purview) sharesWithOthers(l *limit) bool {
	if v.includes(v.policy.Oversight) || slices.Contains(l.Per, "resource") {
		return false
	}
	isOthers := func(owner int) bool { return !v.includes(v.policy.owners[owner].Group) }
	for _, a := range v.policy.actions {
		covered := slices.ContainsFunc(a.limits, func(bound boundLimit) bool { return bound.limit == l })
		if covered && slices.ContainsFunc(v.policy.possibleOwners(a), isOthers) {
			return true
		}
	}
	return false
}

// SoleBudget names the counter of a limit that has no `per`.
func (l Limit) SoleBudget() Digest { return DigestOf([]byte(l.Name)) }

// PerValues returns an intent's value for each entry of `per`, or "" for one that is more than a plain reference.
func (l Limit) PerValues(intent Intent, secrets Secrets) []string {
	args, _ := decodeTree(secrets.Mask(intent.Args)) // what cannot be read has no values
	scope := map[string]any{"agent": intent.Agent, "action": intent.Action, "resource": intent.Resource, "args": args}
	values := make([]string, len(l.Per))
	for i, source := range l.Per {
		if value, found := lookUp(scope, strings.Split(source, ".")); found {
			values[i] = fmt.Sprint(value)
		}
	}
	return values
}

// PerValues evaluates each entry of a limit's `per`. It gives "" for one that cannot be worked out again, and
// nothing for a request with secrets, from which any of them might be derived.
func (d *Draft) PerValues(limit string) (values []string) {
	if d.denial != nil || len(d.Wording.Secrets) > 0 {
		return nil
	}
	i := slices.IndexFunc(d.action.limits, func(l boundLimit) bool { return l.Name == limit })
	if i < 0 {
		return nil
	}
	for _, per := range d.action.limits[i].per {
		in := d.scope
		in.variables = nil
		tree, present, _ := per.build(&in) // one that fails is not present
		if !present || per.leaf.reads("now") || per.leaf.reads("history") {
			tree = ""
		}
		values = append(values, fmt.Sprint(tree))
	}
	return values
}
