package console

import (
	"strings"

	"github.com/countersign-bot/countersign/bot"
)

// emailClaims is what an ID token says of the visitor's address. A claim that it lacks is nil.
type emailClaims struct {
	Address  string        `json:"email"`
	Verified *booleanClaim `json:"email_verified"`
	// DomainOwnerVerified is what Microsoft Entra ID sends instead. Without it, the address is whatever an
	// administrator of the visitor's own tenant typed.
	DomainOwnerVerified *booleanClaim `json:"xms_edov"`
}

// complete reports whether there is an address, and a claim that says whether it is verified.
func (c emailClaims) complete() bool {
	return c.Address != "" && (c.Verified != nil || c.DomainOwnerVerified != nil)
}

// email counts the address as verified only if one claim says so and neither denies it.
func (c emailClaims) email() bot.Email {
	denied := c.Verified.isFalse() || c.DomainOwnerVerified.isFalse()
	return bot.Email{Address: c.Address, Verified: c.complete() && !denied}
}

// booleanClaim also reads the strings that some issuers send for true. Any other value is false.
type booleanClaim bool

func (b *booleanClaim) UnmarshalJSON(value []byte) error {
	text := strings.ToLower(string(value))
	*b = text == `true` || text == `"true"` || text == `"1"`
	return nil
}

func (b *booleanClaim) isFalse() bool { return b != nil && !bool(*b) }
