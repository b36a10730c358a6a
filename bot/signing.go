package bot

import (
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/store"
)

// SigningRequest asks a person to sign their decision with a passkey. The adapter then repeats the click, with
// [Click.Signed].
type SigningRequest struct {
	// Summary says what the signature stands for. Its one button repeats the click.
	Summary card.Card
	Nonce   store.Nonce
	Options passkey.RequestOptions
	// Origin is the only one at which a browser can sign.
	Origin string
}

// Signed is the answer to a [SigningRequest].
type Signed struct {
	// Nonce is the request's. It is zero unless the adapter can vouch that it was given to this person.
	Nonce store.Nonce
	// Assertion is the browser's JSON, unchecked.
	Assertion []byte
}
