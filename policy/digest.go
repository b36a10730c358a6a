package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Digest is `sha256:` and the hex SHA-256 of some bytes.
type Digest string

const digestPrefix = "sha256:"

// DigestOf hashes data.
func DigestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(digestPrefix + hex.EncodeToString(sum[:]))
}

// ParseDigest reads what [Digest.Hex] wrote.
func ParseDigest(digits string) (Digest, bool) {
	sum, err := hex.DecodeString(digits)
	return Digest(digestPrefix + digits), err == nil && len(sum) == sha256.Size
}

// Hex returns the digits alone.
func (d Digest) Hex() string { return strings.TrimPrefix(string(d), digestPrefix) }

// Short returns the twelve digits that a card shows.
func (d Digest) Short() string {
	digits := d.Hex()
	return digits[:min(12, len(digits))]
}
