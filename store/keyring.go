package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

// ErrNoKey means that something in the database is encrypted under a key that this process was not given.
var ErrNoKey = errors.New("the database needs a data key that is not in `data_key`")

// DataKey encrypts secrets at rest. It is never in the database.
type DataKey struct {
	id     string
	cipher cipher.AEAD
}

// NewDataKey derives a key from a long random text.
func NewDataKey(secret string) DataKey {
	// None of these can fail for a key of this size.
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "countersign data key", 32)
	id, _ := hkdf.Key(sha256.New, []byte(secret), nil, "countersign data key id", 4)
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return DataKey{hex.EncodeToString(id), gcm}
}

// keyring is the keys of one process. It never changes. The zero value encrypts and blinds nothing.
type keyring struct {
	// data[0] encrypts, and all of them decrypt.
	data []DataKey
	// index blinds the hashes that records are looked up by, so that they confirm no guess. It outlives
	// the data keys, since a blinded hash cannot be made again once its proposal is erased.
	index []byte
}

const encryptedPrefix = "encrypted:"

// encrypt ties the text to the record that it belongs to, so that it cannot be moved to another.
func (key DataKey) encrypt(text, record string) string {
	sealed := key.cipher.Seal(nil, nil, []byte(text), []byte(record))
	return encryptedPrefix + key.id + ":" + base64.RawStdEncoding.EncodeToString(sealed)
}

// keyOf returns the id of the key that a text is encrypted under, or "".
func keyOf(stored string) string {
	rest, encrypted := strings.CutPrefix(stored, encryptedPrefix)
	if !encrypted {
		return ""
	}
	id, _, _ := strings.Cut(rest, ":")
	return id
}

// currentID names the key that encrypts, or is empty.
func (k *keyring) currentID() string {
	if len(k.data) == 0 {
		return ""
	}
	return k.data[0].id
}

// decrypt returns a text that is not encrypted, or that has been tampered with, as it is.
func (k *keyring) decrypt(stored, record string) (string, error) {
	rest, encrypted := strings.CutPrefix(stored, encryptedPrefix)
	if !encrypted {
		return stored, nil
	}
	id, encoded, _ := strings.Cut(rest, ":")
	key, err := k.find(id)
	if err != nil {
		return "", err
	}
	sealed, _ := base64.RawStdEncoding.DecodeString(encoded) // Open refuses what is cut short
	text, err := key.cipher.Open(nil, nil, sealed, []byte(record))
	if err != nil {
		return stored, nil
	}
	return string(text), nil
}

func (k *keyring) find(id string) (DataKey, error) {
	for _, key := range k.data {
		if key.id == id {
			return key, nil
		}
	}
	return DataKey{}, fmt.Errorf("%w: its fingerprint is %.16q", ErrNoKey, id)
}

// blind returns as many hexadecimal digits as it is given.
func (k *keyring) blind(hash string) string {
	if k.index == nil {
		return hash
	}
	mac := hmac.New(sha256.New, k.index)
	mac.Write([]byte(hash))
	return hex.EncodeToString(mac.Sum(nil))[:min(len(hash), 2*sha256.Size)]
}

func (k *keyring) blindRepeat(key RepeatKey) RepeatKey { return RepeatKey(k.blind(string(key))) }

func (k *keyring) blindContent(content policy.Digest) policy.Digest {
	if k.index == nil {
		return content
	}
	return policy.Digest(k.blind(string(content)))
}

// blindSubject blinds the hash that a key starts with, if it has one.
func (k *keyring) blindSubject(key string) string {
	hash, name, found := cutSubject(key)
	if !found || k.index == nil {
		return key
	}
	return subjectKey(k.blind(hash), name)
}

func (k *keyring) blindTally(key TallyKey) TallyKey { return TallyKey(k.blindSubject(string(key))) }

// blindTallies hashes once for each run of keys with the same subject, such as a budget's buckets.
func (k *keyring) blindTallies(keys []TallyKey) []TallyKey {
	if k.index == nil {
		return keys
	}
	blinded := slices.Clone(keys)
	var subject, hidden string
	for i, key := range keys {
		hash, name, found := cutSubject(string(key))
		if !found {
			continue
		}
		if hash != subject {
			subject = hash
			hidden = k.blind(hash)
		}
		blinded[i] = TallyKey(subjectKey(hidden, name))
	}
	return blinded
}
