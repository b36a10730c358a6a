package console_test

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

func (b *browser) command(form url.Values) page {
	b.t.Helper()
	return b.follow(b.submit("/commands", "/commands", form))
}

func (b *browser) wantCommands(want ...bot.Command) {
	b.t.Helper()
	if diff := cmp.Diff(want, b.gate.commands); diff != "" {
		b.t.Errorf("commands (-want +got):\n%s", diff)
	}
}

func TestEveryCommandIsOffered(t *testing.T) {
	b := ownersBrowser(t)
	b.get("/").has(`href="/commands"`)
	p := b.get("/commands").is(http.StatusOK).has(`name="line"`).lacks(`id="answer"`)
	for _, spec := range command.Specs() {
		p.has(`name="name" value="`+string(spec.Name)+`"`, html.EscapeString(spec.Summary))
		for _, option := range spec.Options {
			p.has(`name="arg.` + string(option.Name) + `"`)
		}
	}
}

func TestLineAndFormGiveTheSameCommand(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.Reply, Text: "It is closed."}
	b.command(url.Values{"line": {"/countersign close p1 All was well"}}).is(http.StatusOK).has("It is closed.").lacks("All was well")
	b.command(url.Values{"name": {"close"}, "arg.id": {"p1 "}, "arg.comment": {"All was well"}, "arg.scope": {"x"}}).is(http.StatusOK)

	want := bot.Command{By: owner, Invocation: command.Invocation{
		Name: command.Close, Args: map[command.Param]string{command.ID: "p1", command.Comment: "All was well"},
	}}
	b.wantCommands(want, want)
}

func TestRefusedCommandKeepsWhatWasTypedAsText(t *testing.T) {
	const hostile = `"'><img src=x onerror=alert(1)>`
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.Refused, Text: hostile, Card: &card.Card{
		Key: hostile, Title: hostile, Buttons: []card.Button{{Label: hostile, Token: hostile}},
	}}
	for field, form := range map[string]url.Values{
		"line":      {"line": {hostile}},
		"arg.scope": {"name": {"pause"}, "arg.scope": {hostile}},
	} {
		b.command(form).is(http.StatusForbidden).
			has("notice refused", `name="`+field+`" value="`+html.EscapeString(hostile)+`"`).
			lacks("<img src=x")
	}
}

func TestForeignCommandNeverReachesTheGate(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.send(http.MethodPost, "/commands", "line=pause").is(http.StatusUnauthorized)
	b.signIn("priya")
	b.send(http.MethodPost, "/commands", "line=pause").is(http.StatusForbidden)
	b.header.Set("Sec-Fetch-Site", "cross-site")
	b.submit("/commands", "/commands", url.Values{"line": {"pause"}}).is(http.StatusForbidden)
	b.wantCommands()
}

func TestButtonOfAnAnswerPostsToItsProposal(t *testing.T) {
	override := token(card.Override, emailID)
	frozen := emailCard()
	frozen.Key, frozen.Buttons = "", []card.Button{{Label: "Override and send", Token: override}}

	for who, seesCard := range map[string]bool{"priya": true, "sam": false} {
		t.Run(who, func(t *testing.T) {
			b := newBrowser(t, console.Config{})
			b.signIn(policy.Principal(who))
			b.gate.answer = bot.Answer{Kind: bot.Reply, Card: &frozen}
			form := b.command(url.Values{"line": {"override"}}).is(http.StatusOK).
				has("Hello Dana", `action="`+emailPath+`"`, `value="`+string(override)+`"`).lacks(`class="notice`).
				hiddenInputs()
			form.Set("token", string(override))

			b.gate.answer = bot.Answer{Kind: bot.Reply, Text: "It is overridden."}
			b.post(form).redirectsTo(emailPath)
			shown := b.get(emailPath).is(http.StatusOK).has("notice recorded", "It is overridden.").lacks("Not found")
			if got := strings.Contains(shown.body, "Hello Dana"); got != seesCard {
				t.Errorf("the card is shown: %t, want %t", got, seesCard)
			}

			b.gate.answer.Card = &card.Card{Title: "What comes next"}
			b.follow(b.post(form)).is(http.StatusOK).has("It is overridden.", "What comes next")
		})
	}
}

func TestAnAddressGivesOnlyCommandsThatChangeNothing(t *testing.T) {
	b := ownersBrowser(t)
	for _, spec := range command.Specs() {
		if spec.Acts || spec.Name == command.Override {
			b.get("/commands?confirmed=yes&line=" + string(spec.Name)).is(http.StatusOK)
		}
	}
	b.wantCommands()
	b.get("/commands?line=whoami")
	b.wantCommands(bot.Command{By: owner, Invocation: command.Parse("whoami")})
}

func TestSweepingCommandsAreConfirmed(t *testing.T) {
	for _, line := range []string{"pause", "Pause Everything", "pause *", "resume", "reject-all helper not_needed"} {
		b := ownersBrowser(t)
		form := b.command(url.Values{"line": {line}}).has(`id="confirm"`).hiddenInputs()
		b.wantCommands()
		b.command(form).lacks(`id="confirm"`)
		b.wantCommands(bot.Command{By: owner, Invocation: command.Parse(line)})
	}
}
