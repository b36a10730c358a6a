package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
)

const commandsPath = "/commands"

var commandsTemplate = parsePage[commandsView]("commands.html")

type commandsView struct {
	Answer bot.Answer
	// Refused refills the form of a refused command.
	Refused url.Values
	// Confirm is set if Pending waits to be confirmed.
	Confirm *card.Confirmation
	Pending command.Invocation
}

func (commandsView) Specs() []command.Spec { return command.Specs() }

// Entered returns what refills an option of a command's own form.
func (v commandsView) Entered(name command.Name, param command.Param) string {
	if command.Name(v.Refused.Get("name")) != name {
		return ""
	}
	return argument(v.Refused, param)
}

// showCommands answers a command in the address only if that changes nothing.
func (c *Console) showCommands(w http.ResponseWriter, r *http.Request, s session) {
	query := r.URL.Query()
	var view commandsView
	switch invocation := invocationOf(query); {
	case !query.Has("name") && !query.Has("line"):
		taken := c.sessions.takeReceipt(w, r, s)
		view = commandsView{Answer: taken.Answer, Refused: taken.Refused}
	case invocation.OnlyShows():
		given := c.give(r, s, query)
		view = commandsView{Answer: given.Answer, Refused: given.Refused}
	default:
		view = commandsView{Confirm: card.ConfirmSweeping(invocation), Pending: invocation}
	}
	commandsTemplate.render(c, w, r, statusOf(view.Answer), "Commands", view)
}

// runCommand leads to a page that can be reloaded without giving the command again.
func (c *Console) runCommand(w http.ResponseWriter, r *http.Request, s session) {
	post := r.PostForm
	post.Del("csrf")
	invocation := invocationOf(post)
	unconfirmed := card.ConfirmSweeping(invocation) != nil && !post.Has("confirmed")
	if unconfirmed || invocation.OnlyShows() {
		http.Redirect(w, r, commandsPath+"?"+post.Encode(), http.StatusSeeOther)
		return
	}
	given := c.give(r, s, post)
	if !c.redirectWith(w, r, s, commandsPath, given) {
		view := commandsView{Answer: given.Answer, Refused: given.Refused}
		commandsTemplate.render(c, w, r, statusOf(view.Answer), "Commands", view)
	}
}

// give hands the command of a form to the gate.
func (c *Console) give(r *http.Request, s session, form url.Values) receipt {
	answer := c.gate.Command(r.Context(), bot.Command{By: s.account(), Invocation: invocationOf(form)})
	if answer.Kind == bot.Refused {
		return receipt{Answer: answer, Refused: form}
	}
	return receipt{Answer: answer}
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
