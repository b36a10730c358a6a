package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

var (
	// ErrClientRefused means that the issuer does not accept the client's id and secret.
	ErrClientRefused = errors.New("the issuer does not accept the client's id and secret")
	// ErrRedirectRefused means that the issuer does not list the redirect URI for the client.
	ErrRedirectRefused = errors.New("the issuer does not accept the redirect URI")
)

// giteaUnknownCode is how Gitea and Forgejo describe a code that they never gave out. They send it as an
// unauthorized_client, as they do a wrong secret, which they describe differently.
const giteaUnknownCode = "client is not authorized"

// Examine offers the issuer a code that it never gave out, so nobody is signed in. Most issuers check the client
// first, so their refusal tells whether the secret is right. It returns nil if the issuer objects only to the code.
func (i *Issuer) Examine(ctx context.Context) error {
	_, client, err := i.client(ctx)
	if err != nil {
		return err
	}
	ctx = oidc.ClientContext(ctx, issuerClient)
	var fault error
	// Left to itself, the library would try both ways to send the secret and report only the second.
	for _, style := range []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams} {
		client.Endpoint.AuthStyle = style
		_, err := client.Exchange(ctx, "countersign-doctor", oauth2.VerifierOption(oauth2.GenerateVerifier()))
		refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
		switch {
		case !answered, refusal.Response.StatusCode >= http.StatusInternalServerError:
			return err
		case blamesCode(refusal):
			return nil
		case fault == nil:
			fault = faultIn(refusal)
		}
	}
	return fault
}

// blamesCode reports whether the refusal is plainly about the code.
func blamesCode(refusal *oauth2.RetrieveError) bool {
	return refusal.ErrorCode == "invalid_grant" ||
		refusal.ErrorCode == "unauthorized_client" && refusal.ErrorDescription == giteaUnknownCode
}

// faultIn returns the mistake in the settings that the refusal points to. It returns nil for an error such as
// invalid_request, which some issuers send for a code in the wrong format.
func faultIn(refusal *oauth2.RetrieveError) error {
	status := refusal.Response.StatusCode
	aboutClient := refusal.ErrorCode == "invalid_client" || refusal.ErrorCode == "unauthorized_client" ||
		refusal.ErrorCode == "unsupported_grant_type" || refusal.ErrorCode == "access_denied"
	switch {
	// OAuth has no error code for a wrong redirect URI, so only the description can tell.
	case aboutClient && strings.Contains(strings.ToLower(refusal.ErrorDescription), "redirect"):
		return ErrRedirectRefused
	case aboutClient, status == http.StatusUnauthorized:
		return ErrClientRefused
	case refusal.ErrorCode == "", status == http.StatusTooManyRequests:
		return fmt.Errorf("the issuer's token endpoint answers HTTP %d", status)
	default:
		return nil
	}
}
