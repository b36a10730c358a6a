package hook

import (
	"errors"
	"os"
)

const (
	applyPatch = "apply_patch"
	// commandInput is the only input of Codex's Bash and apply_patch.
	commandInput = "command"
)

// codex's events have the folder in which a command runs as their cwd, which the model may choose.
type codex struct{ event }

// project is the hook's own working directory. Codex starts a hook there, wherever the command runs.
func (codex) project() string {
	folder, _ := os.Getwd() // empty if it is not known
	return folder
}

func (e codex) call() (call, error) {
	c, err := newCall(e.event)
	if err != nil {
		return c, err
	}
	if e.IsRemote && (e.Tool == bash || e.Tool == applyPatch) {
		return c, errors.New("the call is for another machine, whose paths the hook cannot resolve")
	}
	if e.Tool == applyPatch {
		c.patchInput = commandInput
		c.parentKey = e.ParentID // Codex announces a patch from its shell tool twice
		return c, nil
	}
	shell, isPatch := e.shellPatch()
	if !isPatch {
		return c, nil
	}
	c.action = applyPatch
	c.patchInput = commandInput
	if c.input, err = c.input.with(commandInput, shell.patch); err != nil {
		return c, err
	}
	return c.inFolder(shell.folder)
}

func (e codex) shellPatch() (_ shellPatch, ok bool) {
	if e.Tool != bash {
		return shellPatch{}, false
	}
	return parseShellPatch(membersOf(e.Input).text(commandInput))
}

// checkEdit knows that Codex takes a new command for these two tools, and silently drops any other change.
func (e codex) checkEdit(asked, approved members) error {
	if (e.Tool != bash && e.Tool != applyPatch) || approved.equal(asked) {
		return nil
	}
	if _, isPatch := e.shellPatch(); isPatch {
		return errors.New("the patch was edited, and an edit cannot be put into a shell command; " +
			"ask again with the apply_patch tool")
	}
	if approved.text(commandInput) == "" || !approved.without(commandInput).equal(asked.without(commandInput)) {
		return errors.New("it was approved with a change that Codex cannot take: only the command can be replaced")
	}
	return nil
}

// allow is silent unless there is an edit, because Codex counts a plain "allow" as a failure of the hook.
func (codex) allow(a approval) (*reply, error) {
	if a.editNote == "" {
		return nil, nil
	}
	return &reply{Details: &details{
		Event: preToolUse, Permission: "allow", UpdatedInput: a.input, Context: a.editNote,
	}}, nil
}

// ended has no result to give: Codex sends a command's output, but not its exit code.
func (e codex) ended() (ending, error) {
	end := ending{keys: []string{e.ToolUseID}, actions: []string{e.Tool}}
	if e.Tool == bash || e.Tool == applyPatch {
		end.actions = []string{bash, applyPatch}
	}
	if e.Tool == applyPatch && e.ParentID != "" { // the shell call around a patch gets no event of its own
		end.keys = append(end.keys, e.ParentID)
	}
	return end, nil
}

// warn replies, since a failure would take the place of the tool's result.
func (e codex) warn(failure error) (*reply, error) { return e.note(failure.Error()), nil }
