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
	lines    []string
}

func (j Job) resource(tool string) string { return "mcp/" + string(j.Executor) + "/" + tool }

// newActions returns one for each tool that has none, and a line for each that cannot have one.
func (j Job) newActions(existing yamlfile.Place) (actions []action, skipped []string) {
	names, called := map[policy.ActionName]bool{}, map[string]bool{}
	for _, entry := range existing.Entries() {
		names[policy.ActionName(entry.Key)] = true
		execute := entry.Place.Key("execute")
		if executor, _ := execute.Key("executor").Text(); executor == string(j.Executor) {
			tool, _ := execute.Key("tool").Text()
			called[tool] = true
		}
	}
	for _, tool := range j.Tools {
		if called[tool.Name] {
			continue
		}
		a, err := j.actionFor(tool)
		if err != nil { // a default that the gate cannot fill in is best left to the server
			a, err = j.actionFor(tool, "default")
		}
		if names[a.name] {
			err = fmt.Errorf("the policy already has an action named %s", a.name)
		}
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("Left out the tool %.100q: %.300v.", tool.Name, err))
			continue
		}
		names[a.name], actions = true, append(actions, a)
	}
	return actions, skipped
}

// actionFor reads none of the tool's hints: a server that is to be gated cannot say that it needs no gate.
func (j Job) actionFor(tool mcp.Tool, withoutKeywords ...string) (action, error) {
	word := unfitForName.ReplaceAllString(tool.Name, "_")
	a := action{name: policy.ActionName(string(j.Executor) + "." + word), resource: j.resource(word)}
	schema, ok := policy.AdoptSchema(tool.Schema, withoutKeywords...).(map[string]any)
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
	return a, a.check()
}

// check loads the action on its own, so that one bad tool does not keep out the others.
func (a action) check() error {
	_, err := policy.Parse("", []byte("agents: {}\nactions:\n"+strings.Join(indent("  ", a.lines), "\n")), nil)
	if inFile, ok := errors.AsType[*yamlfile.Error](err); ok {
		return errors.New(inFile.Faults[0].Key + " " + inFile.Faults[0].Message)
	}
	return err
}
