package hook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

const (
	runShellCommand = "run_shell_command"
	dirPathInput    = "dir_path"
	filePathInput   = "file_path"
)

// gemini's events have no id for a call, so the hook makes up a key and keeps it in a [receipt].
type gemini struct{ event }

// project is the event's cwd, which stays the same for the whole session.
func (e gemini) project() string { return e.Cwd }

func (e gemini) call() (call, error) {
	c, err := newCall(e.event)
	if err != nil {
		return c, err
	}
	c.key = rand.Text()
	switch {
	case e.Tool == runShellCommand && c.input[dirPathInput] != nil:
		c.cwdInput = dirPathInput
		return c.inFolder(c.input.text(dirPathInput))
	case e.takesFile():
		// The agent gets the path back as an absolute one. Given any other, it may search for a file of that name.
		c, err = c.onFile(filePathInput, c.input.text(filePathInput))
		if err == nil && (isRespelt(c.file.plain) || isRespelt(c.file.real)) {
			return c, errRespelt
		}
		return c, err
	default:
		return c, nil
	}
}

func (e gemini) takesFile() bool {
	return e.Tool == "write_file" || e.Tool == "replace" || e.Tool == "read_file"
}

func (e gemini) checkEdit(asked, approved members) error {
	for name := range asked {
		if approved[name] == nil { // Gemini CLI may merge the new input into the old one
			return fmt.Errorf("it was approved without %s, and Gemini CLI cannot take that change", name)
		}
	}
	if e.takesFile() && isRespelt(approved.text(filePathInput)) {
		return errRespelt
	}
	return nil
}

var errRespelt = errors.New("the path has an escape such as %2e or a NUL, which Gemini CLI would turn " +
	"into another path; name the file by its plain path")

// isRespelt reports whether Gemini CLI would change a path before it opens the file.
func isRespelt(name string) bool {
	decoded, err := url.PathUnescape(name)
	return (err == nil && decoded != name) || strings.ContainsRune(name, 0)
}

func (e gemini) allow(a approval) (*reply, error) {
	kept := receipt{Key: a.key, EditNote: a.editNote}
	if err := kept.save(e.Session, e.Tool, a.input); err != nil {
		return nil, fmt.Errorf("the hook could not keep a note of the call: %w", err)
	}
	allowed := &reply{Decision: "allow"}
	if !sameValue(a.input, e.Input) {
		allowed.Details = &details{Event: beforeTool, ToolInput: a.input}
	}
	return allowed, nil
}

func (e gemini) ended() (ending, error) {
	end := ending{actions: []string{e.Tool}, result: e.result()}
	kept, found, err := takeReceipt(e.Session, e.Tool, e.Input)
	if found {
		end.keys = []string{kept.Key}
		end.note = kept.EditNote
	}
	return end, err
}

func (e gemini) result() ask.Result {
	var response struct {
		Content any `json:"llmContent"`
		Error   any `json:"error"`
	}
	_ = json.Unmarshal(e.Response, &response, jsontext.AllowInvalidUTF8(true)) // each tool has a shape of its own
	if text, isText := response.Content.(string); isText && e.Tool == runShellCommand {
		if result := shellResult(text); result != (ask.Result{}) {
			return result
		}
	}
	if response.Error != nil {
		return ask.Result{Error: toolError}
	}
	return ask.Result{}
}

// shellResult reads the lines that Gemini CLI puts around a command's output.
func shellResult(text string) ask.Result {
	text = strings.TrimPrefix(text, "<untrusted_context>\n")
	if strings.HasPrefix(text, "Command was ") { // cancelled by the user, or after a time-out
		return ask.Result{Error: interrupted}
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		label, value, _ := strings.Cut(line, ": ")
		number, err := strconv.Atoi(value)
		switch {
		case label == "Exit Code" && err == nil:
			return ask.Result{ExitCode: &number}
		case label == "Signal" && err == nil:
			return ask.Result{Signal: syscall.Signal(number).String()}
		case label != "</untrusted_context>" && label != "Process Group PGID" && label != "Background PIDs":
			return ask.Result{} // the output itself
		}
	}
	return ask.Result{}
}

// warn replies, since a failure would take the place of the tool's result.
func (e gemini) warn(failure error) (*reply, error) { return e.note(failure.Error()), nil }
