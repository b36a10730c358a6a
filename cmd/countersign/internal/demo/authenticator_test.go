package demo

import (
	"context"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// plugInAuthenticator gives the tab a virtual authenticator, whose user is always there and always verified.
// Passkeys need a page on localhost: browsers allow none at 127.0.0.1.
func (b *browser) plugInAuthenticator() (id webauthn.AuthenticatorID) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		if _, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{}); err != nil {
			return err
		}
		added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
			Options: &webauthn.VirtualAuthenticatorOptions{
				Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
				HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
			},
		})
		id = added.AuthenticatorID
		return err
	}))
	return id
}

// setUserVerified says whether the authenticator recognises its user from now on.
func (b *browser) setUserVerified(id webauthn.AuthenticatorID, verified bool) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		params := webauthn.SetUserVerifiedParams{AuthenticatorID: id, IsUserVerified: verified}
		_, err := chromedp.Call(ctx, webauthn.SetUserVerified, params)
		return err
	}))
}
