package console

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/store"
)

// PasskeyGate is the part of the [Gate] for invitations and passkeys. Each refusal is a [bot.NotAdmittedError].
type PasskeyGate interface {
	AcceptInvitation(ctx context.Context, token string) (bot.Admission, error)

	PasskeysInUse(ctx context.Context) (bool, error)
	BeginPasskeySignIn() (bot.Ceremony, passkey.RequestOptions)
	AdmitByPasskey(ctx context.Context, answer bot.PasskeyAnswer) (bot.Admission, error)

	OwnPasskeys(ctx context.Context, s bot.Session) (bot.OwnPasskeys, error)
	BeginAddingPasskey(ctx context.Context, s bot.Session) (bot.Ceremony, passkey.CreationOptions, error)
	AddPasskey(ctx context.Context, s bot.Session, answer bot.PasskeyAnswer, label string) (bot.Admission, error)
	RemovePasskey(ctx context.Context, s bot.Session, fingerprint store.KeyFingerprint) error
}

const passkeysPath = "/passkeys"

var passkeysTemplate = parsePage[passkeysPage]("passkeys.html", "passkey_prompt.html")

// passkeysPage is where a person sees, adds and removes their passkeys.
type passkeysPage struct {
	bot.OwnPasskeys
	Answer bot.Answer
	// InUse is the passkey that began this session.
	InUse store.KeyFingerprint
	// Unusable says why there can be no passkeys at this address. Origin is then empty.
	Unusable error
	Origin   string
	// Prove is set if the person must use a passkey before they can change any.
	Prove    *passkeyPrompt
	MaxLabel int
}

func (c *Console) showPasskeys(w http.ResponseWriter, r *http.Request, s session) {
	c.renderPasskeys(w, r, s, http.StatusOK, bot.Answer{})
}

func (c *Console) renderPasskeys(w http.ResponseWriter, r *http.Request, s session, status int, answer bot.Answer) {
	own, err := c.gate.OwnPasskeys(r.Context(), s.record())
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	party, unusable := passkey.For(c.publicURL)
	page := passkeysPage{
		OwnPasskeys: own, Answer: answer, InUse: s.Passkey,
		Unusable: unusable, Origin: party.Origin, MaxLabel: bot.MaxPasskeyLabel,
	}
	if unusable == nil && !own.MayRemove && slices.ContainsFunc(own.Keys, store.Passkey.Active) {
		page.Prove = &passkeyPrompt{Label: "Use a passkey", Origin: party.Origin, Next: passkeysPath}
	}
	passkeysTemplate.render(c, w, r, status, "Passkeys", page)
}

func (c *Console) beginAddingPasskey(w http.ResponseWriter, r *http.Request, s session) {
	ceremony, options, err := c.gate.BeginAddingPasskey(r.Context(), s.record())
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.sendCeremony(w, r, ceremony, options)
}

func (c *Console) addPasskey(w http.ResponseWriter, r *http.Request, s session) {
	admission, err := c.gate.AddPasskey(r.Context(), s.record(), c.passkeyAnswer(r), r.PostForm.Get("label"))
	if err != nil {
		c.explainUnchanged(w, r, s, err)
		return
	}
	c.admit(w, r, admission, passkeysPath)
}

func (c *Console) removePasskey(w http.ResponseWriter, r *http.Request, s session) {
	fingerprint := store.KeyFingerprint(r.PathValue("fingerprint"))
	if err := c.gate.RemovePasskey(r.Context(), s.record(), fingerprint); err != nil {
		c.explainUnchanged(w, r, s, err)
		return
	}
	http.Redirect(w, r, passkeysPath, http.StatusSeeOther)
}

func (c *Console) explainUnchanged(w http.ResponseWriter, r *http.Request, s session, err error) {
	refusal, refused := errors.AsType[bot.NotAdmittedError](err)
	if !refused {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.renderPasskeys(w, r, s, http.StatusForbidden, bot.Answer{Kind: bot.Refused, Text: card.Visible(refusal.Text)})
}
