package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/command"
)

var commandsTemplate = parsePage[commandsView]("commands.html")

type commandsView struct {
	Answer bot.Answer
	// Refused is the post of a refused command. It refills the form, so that a typo can be corrected.
	Refused url.Values
}

func (commandsView) Specs() []command.Spec { return command.Specs() }

// Entered returns what refills an option of a command's own form.
func (v commandsView) Entered(name command.Name, param command.Param) string {
	if command.Name(v.Refused.Get("name")) != name {
		return ""
	}
	return argument(v.Refused, param)
}

func (c *Console) showCommands(w http.ResponseWriter, r *http.Request, _ session) {
	commandsTemplate.render(c, w, r, http.StatusOK, "Commands", commandsView{})
}

func (c *Console) runCommand(w http.ResponseWriter, r *http.Request, s session) {
	answer := c.gate.Command(r.Context(), bot.Command{By: s.account(), Invocation: invocationOf(r.PostForm)})
	view := commandsView{Answer: answer}
	if view.Answer.Kind == bot.Refused {
		view.Refused = r.PostForm
	}
	commandsTemplate.render(c, w, r, statusOf(view.Answer), "Commands", view)
}

// invocationOf reads a command's own form, or else the typed line.
func invocationOf(post url.Values) command.Invocation {
	if !post.Has("name") {
		return command.Parse(post.Get("line"))
	}
	invocation := command.Invocation{Name: command.Name(post.Get("name")), Args: map[command.Param]string{}}
	spec, _ := command.Find(invocation.Name) // the gate answers an unknown one
	for _, option := range spec.Options {
		invocation.Args[option.Name] = argument(post, option.Name)
	}
	return invocation
}

// argument drops the space that a phone's keyboard adds after a word.
func argument(post url.Values, param command.Param) string {
	return strings.TrimSpace(post.Get("arg." + string(param)))
}
