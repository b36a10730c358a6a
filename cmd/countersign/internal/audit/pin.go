package audit

import (
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Pin is a passkey that the auditor knows to be a person's, from outside the trail.
type Pin struct {
	Person      policy.Principal
	Fingerprint store.KeyFingerprint
}

// ParsePin reads PERSON:FINGERPRINT. The person may have a colon too.
func ParsePin(text string) (Pin, error) {
	const digits = 32
	colon := strings.LastIndex(text, ":")
	fingerprint := strings.ToLower(text[colon+1:])
	if colon < 1 || len(fingerprint) != digits || strings.Trim(fingerprint, "0123456789abcdef") != "" {
		return Pin{}, errors.New("a key is a person, a colon and the 32 hexadecimal digits of a passkey's fingerprint")
	}
	return Pin{policy.Principal(text[:colon]), store.KeyFingerprint(fingerprint)}, nil
}
