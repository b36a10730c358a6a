// Package toolimport adds an MCP server's tools to a policy, as actions that need review. It only ever adds lines.
package toolimport

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Job is one import.
type Job struct {
	Settings *settings.Settings
	Executor policy.ExecutorName
	Tools    []mcp.Tool
	// Owner may be empty if the policy has one group, or an owner for the tools already.
	Owner policy.GroupName
}

// Run writes the policy, if it still loads with the new actions, and says what is left to do.
func (j Job) Run(out io.Writer) error {
	before, err := j.Settings.LoadPolicy()
	if err != nil {
		return err
	}
	file, err := yamlfile.Parse(j.Settings.Policy, before.Source)
	if err != nil {
		return err
	}
	actions, report := j.newActions(before, file.Root().Key("actions"))
	if len(actions) == 0 {
		return say(out, append(report, "There is no new tool, so nothing was written."))
	}

	var lines []string
	for _, a := range actions {
		lines = append(append(lines, ""), a.lines...)
	}
	source, err := extend(before.Source, "actions", lines)
	if err != nil {
		return err
	}
	report = append(report, fmt.Sprintf("Added %s to %s, with tier: change, so each needs one approval.",
		english.Plural(len(actions), "action", ""), j.Settings.Policy))
	if slices.ContainsFunc(actions, func(a action) bool { return before.OwnerOf(a.resource) == "" }) {
		owner, err := j.owner(file.Root().Key("groups"))
		if err != nil {
			return err
		}
		entry := fmt.Sprintf("- {resource: %s, group: %s}", scalar(j.resource("*")), scalar(string(owner)))
		if source, err = extend(source, "owners", []string{entry}); err != nil {
			return err
		}
		report = append(report, fmt.Sprintf("The group %s owns %s, and so reviews them.", owner, j.resource("*")))
	}

	after, err := j.Settings.ParsePolicy(source)
	if err != nil {
		return fmt.Errorf("nothing was written, since the policy would not load with the new actions:\n%w", err)
	}
	if err := replaceFile(j.Settings.Policy, source); err != nil {
		return err
	}
	return say(out, append(report, j.nextSteps(after, file.Root().Key("defaults"), actions[0].name)...))
}

func (j Job) owner(groups yamlfile.Place) (policy.GroupName, error) {
	entries := groups.Entries()
	switch {
	case j.Owner != "":
		return j.Owner, nil
	case len(entries) == 1:
		return policy.GroupName(entries[0].Key), nil
	default:
		return "", errors.New("nothing was written; name the group that reviews these tools with --owner GROUP")
	}
}

func (j Job) nextSteps(rules *policy.Policy, defaults yamlfile.Place, added policy.ActionName) []string {
	mayCall := func(agent policy.AgentName) bool {
		return slices.ContainsFunc(rules.Offers(agent), func(offer policy.Offer) bool { return offer.Name == added })
	}
	steps := []string{
		"",
		"Left to do:",
		"- Read the new actions. Their descriptions are the server's own words, and go to the model.",
	}
	if !slices.ContainsFunc(rules.AgentNames(), mayCall) {
		const format = `- No agent may call them yet. Add "%s.*" to an agent's actions, under agents in the policy.`
		steps = append(steps, fmt.Sprintf(format, j.Executor))
	}
	const toSelfReview = "- To approve calls that are made on your own behalf, "
	switch {
	case rules.Size().People > 1 || strings.Contains(fmt.Sprint(defaults.Key("self_review").JSON()), "requester"):
	case defaults.Exists():
		steps = append(steps, toSelfReview+"list requester in self_review, under the policy's defaults.")
	default:
		steps = append(steps, toSelfReview+"add this line to the policy: defaults: {self_review: [requester]}")
	}
	if rules.Revision != 0 {
		steps = append(steps, "- Raise the policy's revision.")
	}
	endpoint := j.Settings.Console().JoinPath("mcp").String()
	return append(steps,
		"- List under secret any credential that the server does not mark as a password or as writeOnly.",
		"- For each tool that you know only reads, set tier: observe, and it runs without review.",
		"- Run `countersign policy check`, and start or restart `countersign serve`.",
		"- Give the MCP client "+endpoint+", and the agent's token as its bearer token.",
	)
}

func say(out io.Writer, lines []string) error {
	for i, line := range lines {
		lines[i] = card.Visible(line)
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

// replaceFile writes atomically, so that neither a crash nor a running server sees half a policy. It keeps the
// file's mode and any link to it.
func replaceFile(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".policy-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err := errors.Join(err, next.Chmod(old.Mode()), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
