package claudecode

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const cwdArgument = "cwd"

// pathInputs names the input that holds a path, for each built-in tool that has one. The paths of an MCP tool
// may be those of another machine.
var pathInputs = map[string]string{
	"Read": "file_path", "Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path",
	"NotebookEdit": "notebook_path", "Glob": "path", "Grep": "path",
}

type members map[string]jsontext.Value

// text is empty for a member that is missing or is no string.
func (m members) text(name string) string {
	var text string
	_ = json.Unmarshal(m[name], &text)
	return text
}

// with returns a copy in which one member is set.
func (m members) with(name, text string) (members, error) {
	value, err := json.Marshal(text)
	changed := maps.Clone(m)
	changed[name] = value
	return changed, err
}

func (m members) encode() (jsontext.Value, error) { return json.Marshal(m, json.Deterministic(true)) }

// call is a tool call, with its paths worked out.
type call struct {
	// input is the tool's own, with its path in the plain form.
	input members
	cwd   location
	// pathInput names the member that holds file. It is empty if the call has no path.
	pathInput string
	file      location
}

func (e event) call() (c call, err error) {
	if json.Unmarshal(e.Input, &c.input) != nil || c.input == nil || e.Cwd == "" {
		return c, errors.New("the event needs a cwd, and a tool_input that is an object in valid Unicode")
	}
	if _, clash := c.input[cwdArgument]; clash {
		return c, errors.New("the tool's input has a cwd of its own, " +
			"which would hide the session's from reviewers; leave it out")
	}
	if c.cwd, err = locate(e.Cwd, e.Cwd); err != nil {
		return c, fmt.Errorf("%s: %w", cwdArgument, err)
	}
	name, hasPath := pathInputs[e.Tool]
	given := strings.TrimSpace(c.input.text(name)) // as Claude Code does
	if !hasPath || given == "" {
		return c, nil
	}
	c.pathInput = name
	if c.file, err = locate(e.Cwd, given); err != nil {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	c.input, err = c.input.with(name, c.file.plain)
	return c, err
}

// arguments puts cwd beside the members of the tool's input, so that a policy names each without a prefix.
func (c call) arguments() (jsontext.Value, error) {
	args, err := c.input.with(cwdArgument, c.cwd.real)
	if err == nil && c.pathInput != "" {
		args, err = args.with(c.pathInput, c.file.real)
	}
	if err != nil {
		return nil, err
	}
	return args.encode()
}

// inputOf is the reverse of arguments. It runs just before the claim, so it sees a link that moved during the review.
func (c call) inputOf(args jsontext.Value) (jsontext.Value, error) {
	var approved members
	if json.Unmarshal(args, &approved) != nil || !c.leadsTo(c.cwd.plain, approved.text(cwdArgument)) {
		return nil, errors.New("it was approved for another working directory, and a hook cannot change that")
	}
	delete(approved, cwdArgument)
	if c.pathInput == "" {
		return approved.encode()
	}
	file := approved.text(c.pathInput)
	name := c.file.plain
	if file != c.file.real { // a reviewer chose another file
		name = file
	}
	if !c.leadsTo(name, file) {
		return nil, errors.New("the path does not lead to the file that was approved; " +
			"ask again with the file's real path")
	}
	approved, err := approved.with(c.pathInput, name)
	if err != nil {
		return nil, err
	}
	return approved.encode()
}

func (c call) leadsTo(name, approved string) bool {
	now, err := locate(c.cwd.plain, name)
	return err == nil && now.real == approved
}
