package console

import (
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

var signTemplate = parsePage[signView]("sign.html", "passkey_prompt.html")

// signView is the page on which a passkey signs a decision.
type signView struct {
	Summary card.Card
	// Card is what is decided, without its buttons.
	Card card.Card
	// Request is the JSON that passkey.js needs.
	Request string
	Origin  string
	// Entered goes back with the assertion.
	Entered map[card.FieldName]string
	CSRF    string
	Action  string
}

// followSigningLink presses the button that sent someone here from chat. A link can come from anywhere, so the gate
// is told to decide nothing.
func (c *Console) followSigningLink(w http.ResponseWriter, r *http.Request, s session) {
	token := card.Token(r.PathValue("token"))
	request, ok := token.Parse()
	if !ok {
		c.explain(w, r, notFound)
		return
	}
	answer := c.gate.Click(r.Context(), bot.Click{By: s.account(), Token: token, OnlyToSign: true})
	if answer.Kind == bot.Sign {
		c.askToSign(w, r, s, request.Proposal, answer, nil)
		return
	}
	c.renderProposal(w, r, s, request.Proposal, proposalView{Answer: answer})
}

// askToSign shows what is to be signed, above the whole card.
func (c *Console) askToSign(
	w http.ResponseWriter, r *http.Request, s session, id policy.ID, answer bot.Answer,
	entered map[card.FieldName]string,
) {
	request := answer.Signing
	view := signView{Summary: request.Summary, Origin: request.Origin, Entered: entered, CSRF: s.CSRF, Action: proposalPath(id)}
	var err error
	if answer.Card != nil {
		view.Card = *answer.Card
	} else {
		view.Card, err = c.gate.Show(r.Context(), s.account(), id)
	}
	view.Card.Buttons = nil
	if err == nil {
		view.Request, err = c.encodeRequest(s, request)
	}
	signTemplate.show(c, w, r, view.Summary.Title, view, err)
}

func (c *Console) encodeRequest(s session, request *bot.SigningRequest) (string, error) {
	nonce, err := c.sessions.codec.Encode(s.nonceScope(), request.Nonce)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(map[string]any{"options": request.Options, "ceremony": nonce})
	return string(text), err
}

// nonceScope is signed with a nonce, so that no browser can make one up, extend it, or take another person's.
func (s session) nonceScope() string { return "countersign_nonce:" + string(s.Who) }

// signed returns the assertion in a post, or nil if it has none.
func (c *Console) signed(s session, post url.Values) *bot.Signed {
	if !post.Has("credential") {
		return nil
	}
	signed := &bot.Signed{Assertion: []byte(post.Get("credential"))}
	// One that is not genuine stays zero. The gate then refuses the click, and audits that.
	_ = c.sessions.codec.Decode(s.nonceScope(), post.Get("ceremony"), &signed.Nonce)
	return signed
}
