package hook

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// The arguments that the hook adds to a tool's input.
const (
	cwdArgument   = "cwd"
	filesArgument = "files"
)

// call is a tool call, with its paths worked out.
type call struct {
	action, key string
	// parentKey names a proposal that may cover this call already.
	parentKey string
	// input is the tool's own, with its file's path in the plain form.
	input members
	// cwd is the folder in which the tool runs.
	cwd  location
	file location

	// These name the members that hold cwd, file and a patch. Each is empty if there is none.
	cwdInput, fileInput, patchInput string
}

// newCall reads what the calls of all agents have in common.
func newCall(e event) (c call, err error) {
	c = call{action: e.Tool, key: e.ToolUseID, input: membersOf(e.Input)}
	if c.input == nil || e.Cwd == "" {
		return c, errors.New("the event needs a cwd, and a tool_input that is an object in valid Unicode")
	}
	if _, clash := c.input[cwdArgument]; clash {
		return c, errors.New("the tool's input has a cwd of its own, " +
			"which would hide the session's from reviewers; leave it out")
	}
	if c.cwd, err = locate(e.Cwd, e.Cwd); err != nil {
		return c, fmt.Errorf("%s: %w", cwdArgument, err)
	}
	return c, nil
}

// inFolder returns the call as it runs in another folder.
func (c call) inFolder(name string) (_ call, err error) {
	if c.cwd, err = locate(c.cwd.plain, name); err != nil {
		return c, fmt.Errorf("%s: %w", cwdArgument, err)
	}
	return c, nil
}

// onFile returns the call with the file that one of its inputs names.
func (c call) onFile(input, name string) (_ call, err error) {
	if name == "" {
		return c, nil
	}
	c.fileInput = input
	if c.file, err = locate(c.cwd.plain, name); err != nil {
		return c, fmt.Errorf("%s: %w", input, err)
	}
	c.input, err = c.input.with(input, c.file.plain)
	return c, err
}

// arguments puts the hook's own beside the members of the tool's input, so that a policy names each without a prefix.
func (c call) arguments() (members, error) {
	args, err := c.input.with(cwdArgument, c.cwd.real)
	switch {
	case err != nil:
		return nil, err
	case c.cwdInput != "":
		return args.without(c.cwdInput), nil
	case c.fileInput != "":
		return args.with(c.fileInput, c.file.real)
	case c.patchInput != "":
		return c.withFiles(args)
	default:
		return args, nil
	}
}

// withFiles adds the files that the input's patch touches.
func (c call) withFiles(input members) (members, error) {
	if _, clash := input[filesArgument]; clash {
		return nil, errors.New("the tool's input has files of its own, " +
			"which would hide the patch's from reviewers; leave them out")
	}
	files, err := patchedFiles(c.cwd.plain, input.text(c.patchInput))
	if err != nil {
		return nil, err
	}
	return input.with(filesArgument, files)
}

// inputOf is the reverse of arguments. It runs just before the claim, so it sees a link that moved during the review.
func (c call) inputOf(args jsontext.Value) (members, error) {
	approved := membersOf(args)
	if !c.leadsTo(c.cwd.plain, approved.text(cwdArgument)) {
		return nil, errors.New("it was approved for another working directory, and a hook cannot change that")
	}
	delete(approved, cwdArgument)
	switch {
	case c.cwdInput != "":
		return approved.with(c.cwdInput, c.input[c.cwdInput])
	case c.fileInput != "":
		return c.withPlainFile(approved)
	case c.patchInput != "":
		return c.withoutFiles(approved)
	default:
		return approved, nil
	}
}

func (c call) withPlainFile(approved members) (members, error) {
	file := approved.text(c.fileInput)
	name := c.file.plain
	if file != c.file.real { // a reviewer chose another file
		name = file
	}
	if !c.leadsTo(name, file) {
		return nil, errors.New("the path does not lead to the file that was approved; " +
			"ask again with the file's real path")
	}
	return approved.with(c.fileInput, name)
}

func (c call) withoutFiles(approved members) (members, error) {
	input := approved.without(filesArgument)
	now, err := c.withFiles(input)
	if err != nil || !now.equal(approved) {
		return nil, errors.New("the patch does not touch the files that were approved; ask again")
	}
	return input, nil
}

func (c call) leadsTo(name, approved string) bool {
	now, err := locate(c.cwd.plain, name)
	return err == nil && now.real == approved
}
