package server

import "github.com/countersign-bot/countersign/adapters/console"

// Issuer returns the OpenID Connect provider of the settings, or nil. It has made no call.
func (c Config) Issuer() *console.Issuer {
	section := c.Settings.OIDC
	if section == nil {
		return nil
	}
	return &console.Issuer{
		URL: &section.Issuer.URL, ClientID: section.ClientID, ClientSecret: section.ClientSecret.Read,
		ConsoleURL: c.Settings.Console(), Clock: c.Clock,
	}
}
