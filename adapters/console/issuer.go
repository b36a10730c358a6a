package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/jonboulle/clockwork"
	"golang.org/x/oauth2"

	"github.com/countersign-bot/countersign/bot"
)

var issuerClient = &http.Client{Timeout: 10 * time.Second}

// Issuer is an OpenID Connect provider. It is first asked when someone signs in, so that its outage stops nothing else.
type Issuer struct {
	URL          *url.URL
	ClientID     string
	ClientSecret func() (string, error)
	// ConsoleURL is where the issuer sends people back to.
	ConsoleURL *url.URL
	Clock      clockwork.Clock

	discovered atomic.Pointer[oidc.Provider]
}

// RedirectURI is the address to register with the issuer.
func (i *Issuer) RedirectURI() string { return i.ConsoleURL.JoinPath(oidcCallbackPath).String() }

func (i *Issuer) provider(ctx context.Context) (*oidc.Provider, error) {
	if known := i.discovered.Load(); known != nil {
		return known, nil
	}
	if host := i.URL.Hostname(); i.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("an issuer on another machine must use https")
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, issuerClient), i.URL.String())
	if err != nil {
		return nil, fmt.Errorf("discover the issuer: %w", err)
	}
	i.discovered.Store(provider)
	return provider, nil
}

// client reads the secret afresh, so that it can be rotated.
func (i *Issuer) client(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider, err := i.provider(ctx)
	if err != nil {
		return nil, nil, err
	}
	secret, err := i.ClientSecret()
	if err != nil {
		return nil, nil, fmt.Errorf("read the client secret: %w", err)
	}
	return provider, &oauth2.Config{
		ClientID: i.ClientID, ClientSecret: secret, Endpoint: provider.Endpoint(), RedirectURL: i.RedirectURI(),
		Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func (i *Issuer) authorizeURL(ctx context.Context, flow signInFlow) (string, error) {
	_, client, err := i.client(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), nil
}

// identify trades a code for what the issuer says of the visitor.
func (i *Issuer) identify(ctx context.Context, code string, flow signInFlow) (bot.Email, error) {
	provider, client, err := i.client(ctx)
	if err != nil {
		return bot.Email{}, err
	}
	ctx = oidc.ClientContext(ctx, issuerClient)
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(flow.Verifier))
	if err != nil {
		return bot.Email{}, err
	}
	signed, _ := token.Extra("id_token").(string) // a missing one fails to verify
	id, err := provider.Verifier(&oidc.Config{ClientID: i.ClientID, Now: i.Clock.Now}).Verify(ctx, signed)
	if err != nil {
		return bot.Email{}, err
	}
	if id.Nonce != flow.Nonce {
		return bot.Email{}, errors.New("the ID token has the nonce of another sign-in")
	}
	var claims emailClaims
	if err := id.Claims(&claims); err == nil && claims.complete() {
		return claims.email(), nil
	}

	// In the code flow, the standard lets an issuer keep these claims for its UserInfo endpoint.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return bot.Email{}, err
	}
	if info.Subject != id.Subject {
		return bot.Email{}, errors.New("the issuer's UserInfo is about someone other than its ID token")
	}
	return bot.Email{Address: info.Email, Verified: info.EmailVerified}, nil
}
