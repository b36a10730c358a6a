package console

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/passkey"
)

var waysInTemplate = parsePage[waysIn]("waysin.html", "passkey_prompt.html")

// waysIn is a page that says why a visitor is not signed in, and offers each way in that this server has.
type waysIn struct {
	Problem problem
	// Passkey is nil while nobody has one.
	Passkey *passkeyPrompt
	// SingleSignOn is a link, since the content security policy lets no form lead elsewhere.
	SingleSignOn string
	// ChatCommand is empty without a chat platform.
	ChatCommand string
}

// offerWaysIn explains the problem. Wanted is the page to go on to after signing in.
func (c *Console) offerWaysIn(w http.ResponseWriter, r *http.Request, p problem, wanted string) {
	page := waysIn{Problem: p}
	if party, err := passkey.For(c.publicURL); err == nil {
		// While the store is away the button is offered, and will say so.
		if inUse, err := c.gate.PasskeysInUse(r.Context()); inUse || err != nil {
			page.Passkey = &passkeyPrompt{Label: "Sign in with a passkey", Origin: party.Origin, Next: ownPageOrHome(wanted)}
		}
	}
	if c.issuer != nil {
		page.SingleSignOn = oidcStartPath + "?" + url.Values{"next": {wanted}}.Encode()
	}
	if !c.withoutChat {
		page.ChatCommand = command.Line(command.Console)
	}
	waysInTemplate.render(c, w, r, p.Status, p.Title, page)
}

// explainRefusal tells a visitor why the gate did not admit them.
func (c *Console) explainRefusal(w http.ResponseWriter, r *http.Request, title string, err error, wanted string) {
	refusal, refused := errors.AsType[bot.NotAdmittedError](err)
	if !refused {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.offerWaysIn(w, r, problem{Status: http.StatusForbidden, Title: title, Advice: card.Visible(refusal.Text)}, wanted)
}

// ownPage matches no address that a browser could read as another site's: none with a second slash at its
// start, a backslash, white space or a control character.
var ownPage = regexp.MustCompile(`^/[a-z?][!-\[\]-~]*$`)

const maxWanted = 1000 // so that it fits in a cookie

func ownPageOrHome(wanted string) string {
	if len(wanted) > maxWanted || !ownPage.MatchString(wanted) {
		return "/"
	}
	return wanted
}
