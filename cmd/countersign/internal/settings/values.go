package settings

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Credential is a secret that is written in the settings, or kept in a file that is read at each use.
type Credential struct {
	value, file string
	at          yamlfile.Place
}

// DecodeYAML implements [yamlfile.Decoder].
func (c *Credential) DecodeYAML(at yamlfile.Place) {
	if c.at = at; !at.IsMap() {
		at.Decode(&c.value)
		c.value = strings.TrimSpace(c.value)
		return
	}
	var reference fileReference
	at.Decode(&reference)
	if at.Require("file"); reference.File != "" {
		c.file = beside(at.FileName(), reference.File)
		c.require(func(string) error { return nil })
	}
}

// Read returns the secret as it is now.
func (c *Credential) Read() (string, error) {
	if c.file == "" {
		return c.value, nil
	}
	data, err := os.ReadFile(c.file)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	value := strings.TrimSpace(string(data))
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", c.file)
	}
	return value, err
}

// Source says where the secret is kept: in a file, which it names, or in the setting itself.
func (c *Credential) Source() string { return cmp.Or(c.file, "the setting") }

// Reader returns Read, or nil for a credential that is not set.
func (c *Credential) Reader() func() (string, error) {
	if c == nil {
		return nil
	}
	return c.Read
}

// require records a fault if the secret cannot be read now, or fails the check.
func (c *Credential) require(check func(string) error) {
	value, err := c.Read()
	if err == nil {
		err = check(value)
	}
	if err != nil {
		c.at.Faultf("%v", err)
	}
}

// URL is an absolute http or https address.
type URL struct{ url.URL }

// UnmarshalText never quotes the text, which may hold a password.
func (u *URL) UnmarshalText(text []byte) error {
	switch parsed, err := url.Parse(string(text)); {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return errors.New("must be a URL that starts with https:// or http://")
	case parsed.User != nil:
		return errors.New("must not hold a user name or password; credentials go in headers")
	default:
		u.URL = *parsed
		return nil
	}
}

// Or returns the address, or the fallback if it is not set.
func (u *URL) Or(fallback string) string {
	if u == nil {
		return fallback
	}
	return u.String()
}

// Size is a number of bytes.
type Size int64

// UnmarshalText reads sizes such as 65536, 500KB and 1MiB.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes == 0 || bytes > 1<<30 || strings.Contains(string(text), ",") { // 1,5MB would be read as 15MB
		return fmt.Errorf("%q is not a size such as 500KB or 1MiB, up to 1GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Schedule is a cron schedule.
type Schedule struct{ cron.Schedule }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Schedule) UnmarshalText(text []byte) (err error) {
	s.Schedule, err = sweep.ParseSchedule(string(text))
	return err
}

// Snowflake is a Discord id, with every digit kept.
type Snowflake string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Snowflake) UnmarshalText(text []byte) error {
	if _, err := strconv.ParseUint(string(text), 10, 64); err != nil {
		return errors.New("must be a Discord id, which is all digits")
	}
	*s = Snowflake(text)
	return nil
}

// PublicKey is the key with which Discord signs what it sends.
type PublicKey ed25519.PublicKey

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) (err error) {
	if *k, err = hex.DecodeString(string(text)); err != nil || len(*k) != ed25519.PublicKeySize {
		return errors.New("must be the application's public key: 64 hexadecimal digits")
	}
	return nil
}
