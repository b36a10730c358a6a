package toolimport

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// unfitForName is whatever a template, a glob or a chat command might read as more than a name.
var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// action is a new entry of `actions`.
type action struct {
	name     policy.ActionName
	resource string
	secrets  policy.Secrets
	lines    []string
}

func (j Job) resource(tool string) string { return "mcp/" + string(j.Executor) + "/" + tool }

// newActions returns an action for each tool that has none yet. The report has a line for each tool that cannot
// have one, and for each existing action that shows a secret.
func (j Job) newActions(rules *policy.Policy, existing yamlfile.Place) (actions []action, report []string) {
	names := map[policy.ActionName]bool{}
	callers := map[string][]yamlfile.Entry{} // the existing actions, by the tool that they call
	for _, entry := range existing.Entries() {
		names[policy.ActionName(entry.Key)] = true
		execute := entry.Place.Key("execute")
		if executor, _ := execute.Key("executor").Text(); executor == string(j.Executor) {
			tool, _ := execute.Key("tool").Text()
			callers[tool] = append(callers[tool], entry)
		}
	}
	for _, tool := range j.Tools {
		a, err := j.actionFor(tool)
		if entries, called := callers[tool.Name]; called {
			report = append(report, a.unmaskedIn(rules, entries)...)
			continue
		}
		if names[a.name] {
			err = fmt.Errorf("the policy already has an action named %s", a.name)
		}
		if err != nil {
			report = append(report, fmt.Sprintf("Left out the tool %.100q: %.300v.", tool.Name, err))
			continue
		}
		names[a.name] = true
		actions = append(actions, a)
	}
	return actions, report
}

// unmaskedIn returns a line for each secret that an existing action passes on to the tool, and does not mask.
func (a action) unmaskedIn(rules *policy.Policy, existing []yamlfile.Entry) (report []string) {
	for _, entry := range existing {
		if entry.Place.Key("execute").Key("json").Exists() { // its arguments are not the tool's
			continue
		}
		for _, path := range a.secrets {
			if !rules.Secrets(policy.ActionName(entry.Key)).Covers(strings.Split(path, ".")) {
				const format = "Add %s to the `secret` of %s, or cards will show it."
				report = append(report, fmt.Sprintf(format, scalar(path), entry.Key))
			}
		}
	}
	return report
}

// actionFor ignores the tool's hints, such as read-only: the server being gated is not trusted to skip the gate.
func (j Job) actionFor(tool mcp.Tool) (action, error) {
	word := unfitForName.ReplaceAllString(tool.Name, "_")
	a := action{name: policy.ActionName(string(j.Executor) + "." + word), resource: j.resource(word)}
	schema, ok := policy.AdoptSchema(tool.Schema).(map[string]any)
	if !ok {
		return a, errors.New("it has no input schema")
	}
	if tool.Description != "" {
		schema["description"] = tool.Description
	}
	a.lines = append([]string{
		scalar(string(a.name)) + ":",
		"  tier: change",
		"  resource: " + scalar(a.resource),
		"  summary: " + scalar(fmt.Sprintf("Call %s on %s", word, j.Executor)),
		fmt.Sprintf("  execute: {executor: %s, tool: %s}", scalar(string(j.Executor)), scalar(tool.Name)),
	}, indent("  ", block("schema", schema))...)
	alone, err := a.load()
	if err != nil {
		return a, err
	}
	if a.secrets, err = alone.WriteOnly(a.name); err != nil || len(a.secrets) == 0 {
		return a, err
	}
	paths := make([]any, len(a.secrets))
	for i, path := range a.secrets {
		paths[i] = path
	}
	a.lines = append(a.lines, "  secret: "+flow(paths))
	_, err = a.load()
	return a, err
}

// load parses the action on its own, so that one bad tool does not keep out the others.
func (a action) load() (*policy.Policy, error) {
	alone, err := policy.Parse("", []byte("agents: {}\nactions:\n"+strings.Join(indent("  ", a.lines), "\n")), nil)
	if inFile, ok := errors.AsType[*yamlfile.Error](err); ok {
		return nil, errors.New(inFile.Faults[0].Key + " " + inFile.Faults[0].Message)
	}
	return alone, err
}
