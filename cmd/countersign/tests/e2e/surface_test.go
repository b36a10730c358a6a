package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

// surface is a place where people read and decide. People are named by their Slack ids on every surface.
// A new platform conforms once it has one of these in the table below.
type surface interface {
	// card returns the proposal's card as the support group sees it now.
	card(id string) (shown, bool)
	// press presses a button. A token, unless empty, takes the place of the button's own.
	press(who string, on shown, label, token string) error
	// submit fills in the form that the person's last press opened, and returns what is said to be wrong.
	submit(who string, values map[string]string) string
	command(who, line string) error
	// replies returns all that the person was told in private.
	replies(who string) []shown
}

// shown is a card or a reply.
type shown struct {
	text    string
	buttons []string
	// escapes lists what its text would do other than be read: ping, unfurl or run.
	escapes []string
	files   map[string]string // by name
	native  any
}

var surfaces = map[string][]option{
	"Slack over HTTP":     {onSlack},
	"Slack over a socket": {onSlack, overSocket},
	"Discord over HTTP":   {withDiscord(false), onDiscord},
	"Discord's Gateway":   {withDiscord(true), onDiscord},
	"the console":         {onConsole},
}

func onEachSurface(t *testing.T, story func(*world), options ...option) {
	t.Parallel()
	for name, setUp := range surfaces {
		t.Run(name, func(t *testing.T) { onEachDatabase(t, story, slices.Concat(options, setUp)...) })
	}
}

func (s shown) has(parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(s.text, part) })
}

// reads waits for the proposal's card to hold all the parts.
func (w *world) reads(id string, parts ...string) (card shown) {
	w.Helper()
	w.inTime("the card of "+id+" shows "+strings.Join(parts, " and "), func() (found bool) {
		card, found = w.surface.card(id)
		return found && card.has(parts...)
	})
	return card
}

func (w *world) shows(request string) (client.Proposal, shown) {
	w.Helper()
	p := w.propose(request)
	w.eventually("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
	return p, w.reads(p.ID)
}

func (w *world) presses(who string, on shown, label string) {
	w.Helper()
	w.must(w.surface.press(who, on, label, ""))
}

func (w *world) decides(who string, on shown, label, reason, comment string) {
	w.Helper()
	w.presses(who, on, label)
	if problem := w.surface.submit(who, map[string]string{"reason_code": reason, "comment": comment}); problem != "" {
		w.Fatalf("the form was not taken: %s", problem)
	}
}

// isTold returns the private reply to what the person does, which must hold all the parts.
func (w *world) isTold(who string, do func() error, parts ...string) shown {
	w.Helper()
	before := len(w.surface.replies(who))
	w.must(do())
	w.eventually(who+" is answered", func() bool { return len(w.surface.replies(who)) > before })
	reply := w.surface.replies(who)[before]
	w.wantText("the reply", reply.text, parts...)
	return reply
}

func (w *world) pressesAndIsTold(who string, on shown, label string, parts ...string) {
	w.Helper()
	w.isTold(who, func() error { return w.surface.press(who, on, label, "") }, parts...)
}

func (w *world) types(who, line string, parts ...string) shown {
	w.Helper()
	return w.isTold(who, func() error { return w.surface.command(who, line) }, parts...)
}

type slackSurface struct{ *slacktest.Server }

func onSlack(w *world) { w.surface = slackSurface{w.slack} }

func shownInSlack(m slacktest.Message) shown {
	files := map[string]string{}
	for _, file := range m.Files {
		files[file.Name] = string(file.Data)
	}
	return shown{m.Text, m.Buttons, slices.Concat(m.Mentions, m.Unfurls), files, m}
}

func (s slackSurface) card(id string) (shown, bool) {
	return cardAmong(id, mapped(s.Messages(support), shownInSlack))
}

func (s slackSurface) press(who string, on shown, label, token string) error {
	var options []slacktest.Option
	if token != "" {
		options = append(options, slacktest.WithValue(token))
	}
	return s.Press(who, on.native.(slacktest.Message), label, options...).Err
}

func (s slackSurface) submit(who string, values map[string]string) string {
	submission := s.Submit(s.WaitModal(who), values)
	problems := submission.Modal.Text
	for _, problem := range submission.Errors {
		problems += problem
	}
	return problems
}

func (s slackSurface) command(who, line string) error { return s.Command(who, line).Err }

func (s slackSurface) replies(who string) []shown { return mapped(s.PrivateReplies(who), shownInSlack) }

func cardAmong(id string, messages []shown) (shown, bool) {
	i := slices.IndexFunc(messages, func(m shown) bool {
		return m.has(" "+id+" · digest") && !m.has("Still waiting") && !m.has("of batch "+id)
	})
	if i < 0 {
		return shown{}, false
	}
	return messages[i], true
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// pressesAsAStranger is for someone who may not see the proposal. Only in a channel, where they have its card before
// them, are they told who can act.
func (w *world) pressesAsAStranger(who string, on shown, label, toldInChannel string) {
	w.Helper()
	told := toldInChannel
	if _, inConsole := w.surface.(*consoleSurface); inConsole {
		told = "no proposal with that id that you may see"
	}
	w.pressesAndIsTold(who, on, label, told)
}
