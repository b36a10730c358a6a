package executor

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

var errNoCredential = errors.New("its credential could not be read")

// authorize adds the settings' headers, over any of the same name, and the signature. It returns the
// credentials that it used, so that an echo of them can be removed.
func (e *Executor) authorize(header http.Header, id string, body []byte) (credentials []string, err error) {
	for name, read := range e.config.Headers {
		value, err := read()
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		header.Set(name, value)
		if len(value) >= shortestCredential {
			credentials = append(credentials, value)
		}
	}
	if e.config.Secret == nil {
		return credentials, nil
	}
	signing, err := e.sign(header, id, body)
	return append(credentials, signing...), err
}

// shortestCredential keeps a header such as "Api-Version: 2" from masking every 2 in a reply.
const shortestCredential = 8

// sign returns the secret and the signature, since either would let an agent make the call itself.
func (e *Executor) sign(header http.Header, id string, body []byte) (credentials []string, err error) {
	secret, err := e.config.Secret()
	if err != nil {
		return nil, err
	}
	key, err := ParseSecret(secret)
	if err != nil {
		return nil, err
	}
	signer, err := webhooks.NewWebhookRaw(key)
	if err != nil {
		return nil, err
	}
	now := e.config.Clock.Now()
	signature, err := signer.Sign(id, now, body)
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return []string{base64.StdEncoding.EncodeToString(key), strings.TrimPrefix(signature, "v1,")}, err
}

// ParseSecret returns the key of a Standard Webhooks secret. The library would take one of any length.
func ParseSecret(secret string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 {
		return nil, errors.New(`must be whsec_ and the base64 of at least 24 random bytes; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return key, nil
}
